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
    FIELD_PARAMS = 1 << 6,
    FIELD_QUEUE = 1 << 7,
    FIELD_IDEMPOTENT = 1 << 8,
    FIELD_RETRY_SCHEDULE = 1 << 9,
    FIELD_TYPE = 1 << 10,
    FIELD_ACCOUNT = 1 << 11,
    FIELD_ENDPOINT = 1 << 12,
    FIELD_ENDPOINT_UID = 1 << 13,
    FIELD_REPLAY = 1 << 14, /* since, until and all */
};

/* What a kind's tasks need of the settings. A job needs nothing of them, and no slot either. */
enum target_type { TARGET_NONE, TARGET_SUPPLIER, TARGET_COMMAND, TARGET_ENDPOINT };

/* What becomes of a task that has no progress, should its worker vanish in its first slot. */
struct opening {
    char *progress;    /* to free: that of a task in the middle of its first action, under today's settings */
    bool doubtful;     /* it is Unknown rather than Queued */
    bool unrepeatable; /* the target's tasks are not repeated blindly, so a rewind of the store holds them */
};

struct kind {
    const char *name;
    enum target_type target;
    bool needs_endpoints; /* only a tenant with `endpoints` may have it, and it takes none of `max_active` */
    unsigned allowed, required; /* of enum field */

    struct step (*decide)(const struct task *task, const struct task_event *event);

    /* The rest may be NULL. */

    /* The opening of each task for this target, which is in the event's catalog. It is committed with the
     * task's claim, and that saves the first action a commit of its own. */
    struct opening (*open)(const char *target, const struct task_event *event);

    /* What the settings ask of a task; see permit_task(). */
    bool (*check)(const struct catalog *catalog, const struct task *task, struct problem *problem);

    /* What they ask only of one that is not stored yet. A stored task that fails this waits for others. */
    bool (*check_new)(const struct catalog *catalog, const struct task *task, struct problem *problem);

    /* Adds the kind's own members to the task's JSON, in whatever state the store has left the task. The
     * catalog may be NULL. */
    void (*describe)(struct buffer *out, const struct task *task, const struct catalog *catalog);

    /* Gives a new retry what it inherits: its `key`, its `progress`, and the `state` Unknown with a `reason`
     * if it starts in doubt. */
    void (*bequeath)(const struct task *task, struct task *retry);
};

extern const struct kind kind_echo, kind_fail, kind_wait, kind_deliver, kind_command, kind_job;
extern const struct kind kind_event, kind_replay, kind_webhook;

/* Ends with NULL. The text names the same, for messages. */
#define KIND_NAMES "echo, fail, wait, deliver, command, job, event, replay or webhook"
extern const struct kind *const kinds[];

const struct kind *kind_named(struct span name);

/* The names of the kind's targets in the catalog, one by one, and then NULL. A built-in kind has one, empty.
 */
const char *kind_target(const struct kind *kind, const struct catalog *catalog, size_t index);
