/* task/kind.h - the table of kinds. All that differs between them is here, and all of it is pure. */
#pragma once

#include "task/step.h"

/* The draft's fields that only some kinds have. */
enum field {
    FIELD_TEXT = 1 << 0,
    FIELD_FOR = 1 << 1,
    FIELD_TO = 1 << 2,
    FIELD_ORDER_ID = 1 << 3,
    FIELD_COMMAND = 1 << 4,
    FIELD_PAYLOAD = 1 << 5,
};

struct kind {
    const char *name;
    unsigned allowed, required; /* of enum field */

    struct step (*decide)(const struct task *task, const struct task_event *event);

    /* The rest may be NULL. */

    /* What the settings ask of a new task; see permit_task(). */
    bool (*check)(const struct catalog *catalog, const struct task *task, struct problem *problem);

    /* Adds the kind's own members to the task's JSON, in whatever state the store has left the task. */
    void (*describe)(struct buffer *out, const struct task *task);

    /* The `inherited_key` of a retry of this task, to free, or NULL. */
    char *(*bequeath)(const struct task *task);
};

extern const struct kind kind_echo, kind_fail, kind_wait, kind_deliver, kind_command;

const struct kind *kind_named(struct span name);
