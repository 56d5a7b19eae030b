/* run/request.h - what every request about one task has in common.
 *
 * Its callback is called exactly once, possibly before the call returns, and borrows what it is given.
 * Strings passed in need only outlive the call, and must be text that utf8_is_text() takes. */
#pragma once

#include "task/task.h"

struct answer {
    const struct problem *problem; /* NULL on success, and then `task` is the committed row */
    const struct task *task;
    bool created; /* a submit or retry made it: 202 rather than 200 */
};

typedef void answer_fn(void *arg, const struct answer *answer);

struct task_request {
    const char *tenant, *id;
    usec wait; /* hold the answer up to this long, until the task is terminal or Unknown */
    answer_fn *answered;
    void *arg;
};
