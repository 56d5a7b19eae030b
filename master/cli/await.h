/* master/cli/await.h - reads tasks, and for --wait goes on until they are finished or Unknown. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

/* The monotonic time at which to stop waiting: 0 without --wait. */
usec await_deadline(const struct cli_options *options);

/* Fills in a zeroed errand with the task as it is when the wait ends. */
void await_task(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* The same, but it waits only for the end of a delivery's first attempt. */
void await_attempt(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* The same, but it waits also while taskwell will come back to an Unknown task. */
void await_outcome(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* As await_task(), for up to REMOTE_AT_ONCE. Errands after one that finds the daemon unavailable are not
 * waited for. */
void await_tasks(struct remote *remote, char *const ids[], size_t count, usec deadline,
                 struct errand errands[]);

/* What the state of an awaited task means for the exit status. */
enum verdict await_verdict(const struct json *task);
