#include "run/periodic.h"

#include <event2/event.h>

#include "base/memory.h"

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    struct periodic *periodic = arg;

    (void)socket, (void)what;
    evtimer_del(periodic->timer);
    periodic->busy = true;
    periodic->began_at = clock_monotonic();
    periodic->begin(periodic->arg);
}

void periodic_init(struct periodic *periodic, struct event_base *loop, void (*begin)(void *arg), void *arg)
{
    *periodic = (struct periodic){ memory_require(evtimer_new(loop, on_timer, periodic)), begin, .arg = arg };
}

void periodic_free(struct periodic *periodic)
{
    event_free(periodic->timer);
}

void periodic_hurry(struct periodic *periodic)
{
    if (periodic->busy)
        periodic->hurried = true;
    else
        event_active(periodic->timer, EV_TIMEOUT, 0);
}

usec periodic_time_taken(const struct periodic *periodic)
{
    return clock_monotonic() - periodic->began_at;
}

void periodic_rest(struct periodic *periodic, usec pause)
{
    struct timeval delay = clock_timeval(periodic->hurried ? 0 : pause);

    periodic->busy = periodic->hurried = false;
    evtimer_add(periodic->timer, &delay);
}
