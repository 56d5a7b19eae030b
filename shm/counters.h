/* shm/counters.h - the daemon's figures. They are atomic and need no lock. */
#pragma once

#include <stdatomic.h>

#include "base/steady.h"
#include "shm/queues.h"
#include "shm/segment.h"

enum { HISTOGRAM_BOUNDS = 16, COUNTED_STATUSES = 600, COUNTED_REFUSALS = 8 };

/* Upper bounds in microseconds, rising. */
extern const int64_t histogram_bounds[HISTOGRAM_BOUNDS];

struct histogram {
    atomic_llong counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last has no bound */
    atomic_llong sum;
};

void histogram_add(struct histogram *histogram, int64_t microseconds);

/* Tasks that this daemon finished, or parked as Unknown. */
enum counted_outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_REJECTED,
    OUTCOME_FAILED,
    OUTCOME_CANCELLED,
    OUTCOME_UNKNOWN,
    OUTCOMES
};

struct target_counters {
    atomic_llong outcomes[OUTCOMES];
    struct histogram calls;
};

enum { SUPPLIERS_COUNTED = 100, COUNTED_NAME_MAX = 100 };

struct counted_suppliers {
    size_t count;
    struct {
        char name[COUNTED_NAME_MAX + 1];
        int64_t tasks;
    } items[SUPPLIERS_COUNTED];
};

struct counters {
    atomic_llong requests[COUNTED_STATUSES]; /* by HTTP status */
    atomic_llong refusals[COUNTED_REFUSALS]; /* 503s, numbered by the API */
    atomic_llong worker_deaths, takeovers, endpoints_disabled;
    atomic_llong outcomes[OUTCOMES];
    struct histogram commits;
    atomic_bool disk_is_full; /* the database's: from a write that found it so, until a probe finds room */

    /* Counted in the store now and then, over all daemons. `queued` is also kept up in between. */
    atomic_llong queued, unknown, needs_person;
    atomic_llong oldest_due_age; /* microseconds */
    atomic_llong counted_at;     /* monotonic; the start of the daemon until a count has succeeded */
    struct counted_suppliers needing_person; /* under the lock: those with the most */
    atomic_llong next_count;                 /* monotonic; whoever moves it on does the counting */
    struct counted_queues queues;            /* under the lock */

    struct steady
        clock; /* under the lock: for the next worker, so that no step passes unseen between the two */
};

struct counters *counters_of(struct segment *segment);
