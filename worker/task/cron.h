/* task/cron.h - reads a cron line into the sets of values that it allows. Pure.
 *
 * The times that follow from those sets need a time zone, so sql/ticks/calendar.sql works them out. */
#pragma once

#include "base/problem.h"

enum { CRON_MAX_SIZE = 1000 };

/* In `days`, the bit for the last day of any month. */
enum { CRON_LAST_DAY = 1 << 0 };

/* Bit n of a set stands for the value n. Sunday is 0. */
struct cron {
    uint64_t minutes, hours, days, months, weekdays;
    bool either_day; /* a day need fit only one of `days` and `weekdays` */
};

/* On failure the problem is a 400 invalid_schedule. A line that is accepted fires within 40 years of any day.
 */
bool cron_parse(struct cron *cron, struct span line, struct problem *problem);
