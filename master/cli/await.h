/* master/cli/await.h - reads tasks, and for --wait goes on until they are finished or Unknown. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

/* The monotonic time at which to stop waiting: long past without --wait. */
usec await_deadline(const struct cli_options *options);

/* Fills in a zeroed errand with the task as it is when the wait ends. */
void await_task(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* The same, but it waits only while the task is a Running delivery. */
void await_rest(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* The same, but it waits only for the end of a delivery's first attempt. */
void await_attempt(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* The same, but it waits also while taskwell will come back to an Unknown task. */
void await_outcome(struct remote *remote, const char *id, usec deadline, struct errand *errand);

/* What the state of an awaited task means for the exit status. */
enum verdict await_verdict(const struct json *task);
