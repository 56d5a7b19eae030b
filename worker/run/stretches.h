/* run/stretches.h - has the store make the next deliveries of an event or a replay.
 *
 * A small stretch shares the next commit. Large ones go apart, one at a time, so that a batch never waits for
 * more than one of them. */
#pragma once

#include "schedule/scheduler.h"

struct stretches {
    struct scheduler *scheduler;
    struct writer *writer;
    STAILQ_HEAD(, stretch) large; /* the first is under way */
};

void stretches_init(struct stretches *stretches, struct scheduler *scheduler, struct writer *writer);

/* Carries out an ACTION_FAN_OUT. Calls back exactly once, at the latest when the writer is freed. */
void stretch_start(struct stretches *stretches, const struct task *task, const struct action *action,
                   observed_fn *observed, void *arg);
