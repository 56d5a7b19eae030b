/* master/cli/change.h - applies one change to the named tasks, or to all that match: one request a task. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

enum order {
    NEWEST_FIRST, /* as they are listed, so none is held in memory */
    OLDEST_FIRST,
    STRICTLY_OLDEST_FIRST, /* each request waits for the one before */
};

struct change {
    const char *verb, *suffix;
    struct span body;
    bool once;
    enum order order;
    const char *const *states; /* those it takes when there is no --state; NULL ends them */

    /* Both may be NULL. */
    const char *ends_as; /* the reason of a task that has had this change already */
    const char *(*why_left_out)(const struct json *task,
                                const struct cli_options *options); /* not for NEWEST_FIRST */
};

/* Whether the task is finished, for that reason. */
bool change_ended_as(const struct json *task, const char *reason);

enum verdict change_tasks(struct remote *remote, const struct cli_options *options,
                          const struct change *change, char *const ids[], size_t id_count);
