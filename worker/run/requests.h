/* run/requests.h - what the API may ask of a worker's runner.
 *
 * Every callback is called exactly once, possibly before the call returns, and borrows what it is given.
 * Strings passed in need only outlive the call, and must be text that utf8_is_text() takes. */
#pragma once

#include "store/listing.h"
#include "task/step.h"

struct runner;

struct answer {
    const struct problem *problem; /* NULL on success, and then `task` is the committed row */
    const struct task *task;
    bool created; /* a submit or retry made it: 202 rather than 200 */
};

typedef void answer_fn(void *arg, const struct answer *answer);

/* What a request that names one task has in common. */
struct task_request {
    const char *tenant, *id;
    usec wait; /* hold the answer up to this long, until the task is terminal or Unknown */
    answer_fn *answered;
    void *arg;
};

enum when_full { WHEN_FULL_REFUSE, WHEN_FULL_QUEUE };

/* Takes over the task, which has passed permit_task(). The request's `tenant` and `id` are not read. */
void run_submit(struct runner *runner, const struct task_request *request, struct task *task,
                enum when_full when_full);
void run_read(struct runner *runner, const struct task_request *request);
void run_cancel(struct runner *runner, const struct task_request *request);
void run_resolve(struct runner *runner, const struct task_request *request,
                 const struct resolution *resolution);
void run_retry(struct runner *runner, const struct task_request *request, const char *request_id);

/* The client has gone: if the answer for `arg` is only being held for `wait`, ends the wait. */
void run_stop_waiting(struct runner *runner, void *arg);

/* Takes over the tasks, but not their array, and queues them in one transaction. There is an answer for each,
 * in order, and none has a `task`. If the whole batch failed, there is `problem` instead. */
typedef void batch_fn(void *arg, const struct problem *problem, const struct answer *answers);
void run_batch(struct runner *runner, struct task *const *tasks, size_t count, batch_fn *answered, void *arg);

void run_list(struct runner *runner, const struct filter *filter, page_fn *answered, void *arg);
void run_summary(struct runner *runner, const char *tenant, summary_fn *answered, void *arg);

/* The store is in reach and the worker is not stopping. */
bool run_is_ready(const struct runner *runner);
