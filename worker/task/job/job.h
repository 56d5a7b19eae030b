/* task/job/job.h - the kind `job`: what a report, a silence or a person's word means for it. Pure.
 *
 * A job never has a slot. A user's worker takes it, and holds it under a lease. One that falls silent may
 * have had its effect, so only an idempotent job is then repeated without a person. */
#pragma once

#include "task/job/history.h"

enum { JOB_MAX_PROGRESS = 1 << 10, JOB_MAX_RESULT = 1 << 20, JOB_MAX_MESSAGE = 4 << 10 };

/* What a worker says of a job. The strings are its owner's, and may be NULL. */
struct job_report {
    char *token;
    enum state state; /* Running, or terminal */
    char *progress;   /* JSON */
    char *result, *message;
    bool forbids_retry;
};

enum job_event_type {
    JOB_REPORTED,
    JOB_LAPSED,   /* its lease has run out */
    JOB_CHECKED,  /* it came from SQL and waits, and its draft has been looked at */
    JOB_WITHHELD, /* it was taken, but cannot be handed out */
    JOB_RESOLVED,
};

struct job_event {
    enum job_event_type type;
    const struct task_event *context; /* the time, and for JOB_RESOLVED the resolution */
    const struct job_report *report;  /* JOB_REPORTED */
    const char *fault;                /* JOB_CHECKED, JOB_WITHHELD: what is wrong with it, or NULL */
    int64_t take_token;               /* JOB_WITHHELD */
};

/* See move_jobs() in the store. */
enum job_move { MOVE_NONE, MOVE_RENEW, MOVE_RELEASE, MOVE_LAPSE, MOVE_SETTLE, MOVE_REVIVE };

/* With MOVE_NONE the step may be STEP_REFUSE, which is a 409. */
struct job_step {
    enum job_move move;
    struct step step;
    int64_t token;  /* of the take */
    char *progress; /* MOVE_RENEW, MOVE_REVIVE: the worker's, or NULL */

    /* MOVE_REVIVE */
    char *worker, *run;
    usec lease;
};

struct job_step job_decide(const struct task *task, const struct job_event *event);
void job_step_free(struct job_step *step);

/* The token of the take that gave the job this one, or 0 if none can have. */
int64_t job_take_token(const char *id, const char *token);

/* Adds a job as a take's reply shows it. */
void job_write_taken(struct buffer *out, const struct task *task, int64_t take_token, usec lease_ends_at);

/* Whether the tasks of this kind and target are in a queue, where they wait for a take and not for a slot. */
bool job_is_in_queue(const char *kind, const char *target);
