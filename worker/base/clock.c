#include "base/clock.h"

#include <time.h>

static usec read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

usec clock_monotonic(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

usec clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

struct timeval clock_timeval(usec span)
{
    return span < 0 ? (struct timeval){ 0 } : (struct timeval){ span / SECOND, span % SECOND };
}
