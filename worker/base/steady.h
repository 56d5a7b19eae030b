/* base/steady.h - the store's time without the steps that its clock takes. Pure.
 *
 * Each reading of that clock is held against this host's monotonic one. What the two disagree on is a step,
 * and the store keeps the totals of all steps, so that every daemon leaves out the same. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Starts out zeroed. */
struct steady {
    bool known;
    usec offset;       /* from the monotonic clock */
    usec slack;        /* how much too low that may be, after a slow first answer */
    usec gained, lost; /* all the steps forward, and all the steps back */
    usec stepped_at;   /* monotonic: when the last was seen */
};

struct clock_reading {
    usec wall, gained, lost;    /* as the store gave them */
    usec asked_at, answered_at; /* monotonic */
};

/* Returns the step that the reading shows, or 0. */
usec steady_learn(struct steady *steady, const struct clock_reading *reading);

/* Each takes the monotonic time. */
usec steady_now(const struct steady *steady, usec monotonic);
usec steady_wall(const struct steady *steady, usec monotonic);

/* A host that was frozen along with its monotonic clock takes real time for a step forward. This clock counts
 * such steps, so it never shows less time passed than truly has. */
usec steady_latest(const struct steady *steady, usec monotonic);
