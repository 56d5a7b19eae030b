/* api/job_bodies.h - reads the bodies of takes and reports. Pure. */
#pragma once

#include "task/job/job.h"

enum { TAKE_MAX_JOBS = 1000, TAKE_MAX_NAME = 200, REPORTS_MAX = 1000 };

struct take_body {
    unsigned most;
    usec lease;
    char *worker, *id; /* to free, even on failure; NULL if absent */
};

/* An empty body asks for the defaults. The problem is a 400 or a 413. */
bool take_body_parse(struct take_body *take, struct span body, struct problem *problem);

/* Takes over the report's strings, and borrows the id. With a problem, a 400 or a 413, there is at most the
 * id. */
typedef void report_fn(void *arg, const char *id, struct job_report report, const struct problem *problem);

/* Calls `found` for each report in turn, unless the whole body is bad. */
bool reports_parse(struct span body, report_fn *found, void *arg, struct problem *problem);

void job_report_free(struct job_report *report);
