/* task/job/history.h - a job's progress: its latest run, and the attempts before that. Pure.
 *
 * The latest run stays apart from the attempts for as long as its token may be used. */
#pragma once

#include "task/attempts.h"

enum run_end { RUN_GOES_ON, RUN_SUCCEEDED, RUN_FAILED, RUN_CANCELLED, RUN_LAPSED, RUN_RESTORED };

struct job_run {
    int64_t token; /* of its take; 0 if there is no run */
    char *worker, *message;
    usec started_at, lease, duration;
    usec lease_ends_at;   /* only for people to see */
    struct span progress; /* JSON, as its worker reported it; borrowed */
    enum run_end end;
};

struct job_history {
    struct job_run run;
    struct attempts attempts;
    int64_t runs;     /* among the attempts */
    int64_t failures; /* those of them that used up a wait of the retry schedule */

    int64_t failed_token; /* while a run goes on: that of the one before, if that reported a failure */
};

/* Borrows the task's progress. */
struct job_history job_history_read(const struct task *task);
void job_history_free(struct job_history *history);

/* The progress to store, to free. */
char *job_history_write(const struct job_history *history);

/* Moves the run, if there is one, to the attempts. That ends its token. */
void job_history_close_run(struct job_history *history);

/* What the store keeps of a run while it goes on: the members of an object, to free. */
char *job_run_write(const struct job_run *run);
