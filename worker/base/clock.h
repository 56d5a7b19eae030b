/* base/clock.h - time, always in microseconds: spans, monotonic readings, and moments since 1970. */
#pragma once

#include <stdint.h>
#include <sys/time.h>

typedef int64_t usec;

#define MILLISECOND ((usec)1000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Longer than any span and later than any moment, yet safe to add a few of either to. */
#define FOREVER (INT64_MAX / 8)

/* Comparable between the processes of one machine, and goes on while that is suspended. */
usec clock_monotonic(void);
usec clock_wall(void);

/* For libevent. A negative span counts as none. */
struct timeval clock_timeval(usec span);
