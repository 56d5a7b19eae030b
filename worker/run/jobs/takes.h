/* run/jobs/takes.h - serves takes, and holds the empty ones until a job comes.
 *
 * A take that waits costs nothing. News of a queue wakes one of its takes, and each that leaves jobs behind
 * wakes two more. */
#pragma once

#include "base/clock.h"
#include "base/problem.h"

struct intake;
struct poller;

struct take_request {
    const char *tenant, *queue;
    const char *worker, *id; /* may be NULL */
    unsigned most;
    usec lease, wait;

    /* Called exactly once, and never before takes_begin() has returned. `jobs` is a JSON array, unless there
     * is a problem. */
    void (*answered)(void *arg, const struct problem *problem, struct span jobs);
    void *arg;
};

struct takes *takes_new(const struct intake *intake, struct poller *poller);

/* Answers those that wait, and lets no more wait. Call it before the writer is freed, and free them after. */
void takes_end_waits(struct takes *takes);
void takes_free(struct takes *takes);

/* No job that was taken in vain waits to be put back. */
bool takes_are_drained(const struct takes *takes);

/* Copies the request's strings. What it returns lasts until the answer. */
struct take *takes_begin(struct takes *takes, const struct take_request *request);

/* The next commit queues a job that is due at once. A take that waits for it joins that commit, which saves
 * one. */
void takes_expect(struct takes *takes, const char *tenant, const char *queue_name);

/* Its caller has hung up, and is to get no job. It may be answered at once. */
void take_abandon(struct take *take);
