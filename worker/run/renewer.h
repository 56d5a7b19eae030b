/* run/renewer.h - keeps this worker's lease, on a connection of its own so that nothing can hold that up.
 *
 * Each renewal also judges whether the store has gone back in time, settles the commits that were never
 * answered, and shows recovery the other leases. The first one opens the worker for business. */
#pragma once

#include "run/life.h"
#include "run/recovery.h"

struct renewer_setup {
    struct store *store;
    struct writer *writer;
    struct scheduler *scheduler;
    struct runs *runs;
    struct poller *poller;
    struct recovery *recovery;
    const struct reporter *reporter;
    const struct departure *departure;
    const char *instance;
    usec lease;
};

struct renewer *renewer_new(const struct renewer_setup *setup);
void renewer_free(struct renewer *renewer);

void renewer_hurry(struct renewer *renewer);

/* The store takes commits, as far as the latest renewals show. */
bool renewer_is_in_touch(const struct renewer *renewer);

/* The store is in reach, but is still being checked or held long after the start. */
bool renewer_is_checking_for_long(const struct renewer *renewer);

/* For a worker that has nothing left: ends its lease. Returns true once that is done, or cannot be. */
bool renewer_end(struct renewer *renewer);
