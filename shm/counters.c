#include "shm/counters.h"

#include "shm/layout.h"

const int64_t histogram_bounds[HISTOGRAM_BOUNDS] = {
    250,    500,    1000,   2500,    5000,    10000,   25000,    50000,
    100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000,
};

void histogram_add(struct histogram *histogram, int64_t microseconds)
{
    int bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && microseconds > histogram_bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += microseconds;
}

struct counters *counters_of(struct segment *segment)
{
    return &segment->main->counters;
}
