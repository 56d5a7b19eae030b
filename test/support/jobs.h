/* support/jobs.h - the steps of a user's worker, for stories about jobs. Bodies have ' for ". */
#pragma once

#include "test/support/support.h"

/* The fields of a job in the queue that all these helpers use. */
#define JOB "'kind': 'job', 'queue': 'q'"

/* Each asserts the 200. The body may be NULL. */
struct reply *take(const struct daemon *daemon, const char *body);

/* Waits for a job. It must be the only one, and have this id. Returns its token. */
const char *take_job(const struct daemon *daemon, const char *id, const char *body);

/* A take that waits. http_finish() is its second half. */
int take_begin(const struct daemon *daemon, const char *body);

/* One report. `rest` is its other fields. The reply is that report's result, with the result's status. */
struct reply *report(const struct daemon *daemon, const char *id, const char *token, const char *rest);
#define RUNNING "'state': 'Running'"
#define SUCCEEDED "'state': 'Succeeded'"
#define FAILED "'state': 'Failed'"

/* Returns once so many takes that have an id wait. */
void await_waiting_takes(struct database *database, int count);

/* Moves the end of every lease to the past. */
void end_leases(struct database *database);
