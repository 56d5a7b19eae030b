/* support/fake_clock.h - a wall clock that a test can step, by libfaketime. Monotonic clocks stay true. */
#pragma once

#include "test/support/daemon.h"

struct fake_clock {
    const char *name; /* of the scratch file that holds the offset */
    int hours;        /* ahead of the true time */
};

struct fake_clock *fake_clock_new(void);
void fake_clock_step(struct fake_clock *clock, int hours);

/* As postgres_start() and daemon_launch(), on that clock. Several may share one. */
struct postgres *fake_clock_start_postgres(const struct fake_clock *clock);
void fake_clock_launch(const struct fake_clock *clock, struct daemon *daemon);
