/* store/jobs/tend.h - ticks lease time, and finds the jobs that need a decision though nobody asks. */
#pragma once

#include "store/jobs/move.h"
#include "store/transaction.h"

enum { TENDED_AT_ONCE = 1000 };

struct neglected_job {
    struct job_key key;
    bool has_lapsed;                   /* else it is from SQL, and unchecked */
    bool tenant_known, notify_allowed; /* to some daemon, and by one */
};

/* See tend_jobs(). */
struct tending {
    struct transaction transaction;
    bool lapses, tidies;

    /* Called with the transaction's `arg` before it is done. */
    void (*found)(void *arg, const struct neglected_job *job);
    bool is_ticking; /* some job is held */
};

/* The keys need only outlive the call. */
void store_tend_jobs(struct store *store, struct link *link, struct tending *tending,
                     const struct job_key *checked, size_t count);
