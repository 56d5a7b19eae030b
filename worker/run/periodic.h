/* run/periodic.h - work that begins again a pause after it has ended. Its owner embeds it. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

struct event_base;

struct periodic {
    struct event *timer;
    void (*begin)(void *arg); /* which leads to one periodic_rest() */
    void *arg;
    usec began_at;
    bool busy, hurried;
};

/* It first begins when it is hurried. */
void periodic_init(struct periodic *periodic, struct event_base *loop, void (*begin)(void *arg), void *arg);
void periodic_free(struct periodic *periodic);

/* Begins it now, or again as soon as it has ended. */
void periodic_hurry(struct periodic *periodic);

usec periodic_time_taken(const struct periodic *periodic);
void periodic_rest(struct periodic *periodic, usec pause);
