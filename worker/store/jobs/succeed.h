/* store/jobs/succeed.h - the write that ends jobs without reading them, if their first run has succeeded. */
#pragma once

#include "store/jobs/move.h"

struct job_success {
    struct job_key key;
    int64_t token; /* of the take */
    const struct job_report *report;

    bool ended; /* else nothing has changed, and the job has to be read */
    bool cancel_requested;
    char *request_id; /* the caller's to free */
};

/* See succeed_jobs(). */
struct job_successes {
    struct write write; /* first; the caller sets its `done` and `arg` */
    struct store *store;
    const char *queue;
    struct job_success *items;
    size_t count;
    unsigned sends; /* a second one ends nothing, since the first may have met a lock */
};

struct write *job_successes_write(struct job_successes *successes);
