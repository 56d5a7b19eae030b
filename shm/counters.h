/* shm/counters.h - the daemon's figures. Every field is atomic and needs no lock. */
#pragma once

#include <stdatomic.h>

#include "shm/segment.h"

enum { HISTOGRAM_BOUNDS = 16, COUNTED_STATUSES = 600, COUNTED_REFUSALS = 8 };

/* Upper bounds in microseconds, rising. */
extern const int64_t histogram_bounds[HISTOGRAM_BOUNDS];

struct histogram {
    atomic_llong counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last has no bound */
    atomic_llong sum;
};

void histogram_add(struct histogram *histogram, int64_t microseconds);

struct counters {
    atomic_llong requests[COUNTED_STATUSES]; /* by HTTP status */
    atomic_llong refusals[COUNTED_REFUSALS]; /* 503s, numbered by the API */
    atomic_llong worker_deaths, takeovers;
    struct histogram commits;

    /* Counted in the store now and then, over all daemons. `queued` is also kept up in between. */
    atomic_llong queued, unknown, needs_person;
    atomic_llong oldest_due_age; /* microseconds */
    atomic_llong next_census;    /* monotonic; whoever moves it on does the counting */
};

/* Tasks that this daemon finished, or parked as Unknown, and the calls that it made. */
struct lane_counters {
    atomic_llong succeeded, rejected, failed, cancelled, unknown;
    struct histogram calls;
};

struct counters *counters_of(struct segment *segment);
struct lane_counters *counters_of_lane(struct segment *segment, int lane);
