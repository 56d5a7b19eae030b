/* store/fan_out.h - makes the next deliveries of an event or a replay; see sql/endpoints/. */
#pragma once

#include "store/write.h"

struct fan_out {
    struct write write; /* first, so that the routine finds the rest */
    const struct task *task;
    const struct action *action;

    bool held; /* false if the task has changed hands */
    int deliveries;
    char *passed, *refusal; /* the caller's to free, like `due`; may be NULL */
    char *due; /* endpoints, parted by spaces, whose deliveries are in the queue from `head` on */
    usec head;
};

/* Fills in all but the write's `done` and `arg`. Returns whether it is small enough for the shared commit. */
bool fan_out_prepare(struct fan_out *fan_out, const struct task *task, const struct action *action);
