/* run/jobs/clerk.h - sees events through for jobs: reads each job, asks the kind, and commits its step. If
 * the job has moved on meanwhile, it does so again. Dockets that come together share one read. One
 * that has nothing but successes is first tried with no read. */
#pragma once

#include "store/jobs/succeed.h"

struct intake;

/* One event for one job. */
struct job_case {
    struct job_key key;
    enum job_event_type event;
    struct job_report report; /* JOB_REPORTED */
    const char *fault;        /* JOB_WITHHELD, with the token of its take */
    int64_t take_token;
    bool tenant_known, notify_allowed; /* JOB_CHECKED: to some daemon, and by one */

    bool is_closed;          /* nothing is left to do; the caller may close it beforehand */
    struct problem *problem; /* why it was refused, or NULL; the caller's to free */
    bool cancel_requested;

    struct job_save save; /* these two are the clerk's own */
    unsigned misses;
};

/* Cases that commit together. Its caller embeds it, and keeps it and all its strings until it is done. */
struct docket {
    struct job_case *cases;
    size_t count;
    const char *queue; /* a job of another is not found; NULL for any */

    /* Never called before clerk_take_on() has returned. With a problem, which is a 503, some cases may be
     * open. */
    void (*done)(void *arg, const struct problem *problem);
    void *arg;

    struct clerk *clerk;
    struct job_successes successes;
    struct job_moves moves;
    size_t next_read;
    TAILQ_ENTRY(docket) link;
};

struct clerk *clerk_new(const struct intake *intake);

/* After the store's links. Fails what is left. */
void clerk_free(struct clerk *clerk);

void clerk_take_on(struct clerk *clerk, struct docket *docket);

/* Whether it was neither seen through nor refused for good. */
bool job_case_needs_repeat(const struct job_case *job);

/* Closes the case with a copy of the problem. */
void job_case_refuse(struct job_case *job, const struct problem *problem);
