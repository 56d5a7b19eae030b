/* store/jobs/read.h - reads jobs to decide about. */
#pragma once

#include "store/jobs/move.h"
#include "store/transaction.h"

struct job_reading {
    struct transaction transaction;

    /* Called with the transaction's `arg` before it is done, for the first keys in their order: for all,
     * unless the jobs are large. The task is the callback's to free, and NULL if there is none. */
    void (*found)(void *arg, struct task *task);
};

/* `renewals` has the places, from 1, of the keys that need no draft if their job is Running. Both need only
 * outlive the call. */
void store_read_jobs(struct store *store, struct link *link, struct job_reading *reading,
                     const struct job_key *keys, size_t count, const struct numbers *renewals);
