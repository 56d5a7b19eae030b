/* store/jobs/take.h - the writes that hand jobs to a user's worker, and that put back what it never got. */
#pragma once

#include "store/write.h"

/* The most that a take's reply holds. */
enum { TAKE_MAX_BYTES = 16 << 20 };

/* The ready jobs of one queue, stage and priority. None comes before `head`. */
struct job_level {
    enum stage stage;
    int priority;
    usec head;
};

struct job_levels {
    struct job_level *items;
    size_t count;
};

/* The list's level of that stage and priority, added if it has none, and now beginning no later than this
 * one. */
struct job_level *job_levels_add(struct job_levels *levels, struct job_level level);

struct taken {
    struct task *task;
    int64_t token; /* of the take that first got it */
    usec lease;
    bool notify_allowed; /* by some daemon; only of a draft from SQL */
};

enum take_result {
    TAKE_PUT_OFF,  /* others filled the commit's answer */
    TAKE_SERVED,   /* perhaps with nothing */
    TAKE_REPEATED, /* these jobs were held under its id already */
    TAKE_REPLACED, /* a later request has its id */
};

enum take_try { TRY_FIRST, TRY_WOKEN, TRY_FURTHER };

/* See take_jobs(). */
struct taking {
    struct write write; /* first; the caller sets its `done` and `arg` */
    const char *tenant, *queue, *run;
    const char *worker, *id; /* may be NULL */
    enum take_try try;
    bool waits, looks_far;
    int64_t token;
    unsigned wanted;
    usec lease;

    struct job_levels levels; /* where to look; once it is served, those that may have more */
    enum take_result result;
    usec far_look_took;
    struct taken *jobs;
    size_t count;
};

struct write *taking_write(struct taking *taking);

/* Frees its levels and jobs. */
void taking_clear(struct taking *taking);

/* See give_back(). */
struct giving_back {
    struct write write; /* as above */
    const char *tenant;
    int64_t token;
    struct words ids; /* none stands for all */

    void (*ended)(void *arg, const struct task *task); /* called with the write's `arg` before it is done */
};

struct write *giving_back_write(struct giving_back *giving);
