/* run/submit.h - takes new tasks in: one at a time with a slot if there is one, or a batch into the queue. */
#pragma once

#include "run/request.h"

struct intake;

enum when_full { WHEN_FULL_REFUSE, WHEN_FULL_QUEUE };

/* Takes over the task, which has passed permit_task(). The request's `tenant` and `id` are not read. */
void run_submit(const struct intake *intake, const struct task_request *request, struct task *task,
                enum when_full when_full);

/* The same for a retry, which is queued. Also takes over its parent. */
void run_submit_retry(const struct intake *intake, const struct task_request *request, struct task *retry,
                      struct task *parent, bool forced);

/* Takes over the tasks, but not their array, and queues them in one transaction. There is an answer for each,
 * in order, and none has a `task`. If the whole batch failed, there is `problem` instead. If it is `atomic`
 * and any answer has a problem, it has stored nothing. */
typedef void batch_fn(void *arg, const struct problem *problem, const struct answer *answers);
void run_batch(const struct intake *intake, struct task *const *tasks, size_t count, bool atomic,
               batch_fn *answered, void *arg);
