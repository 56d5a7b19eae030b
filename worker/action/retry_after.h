/* action/retry_after.h - how long a Retry-After header asks us to wait. Pure. */
#pragma once

#include "base/clock.h"

/* A date is measured from `reply_date`, the reply's Date header, since the two clocks may differ. Where that
 * is NULL or unreadable, it is measured from `now`, the wall clock. Of a list, the longest counts.
 * The wait is at most a day, and 0 for a date that has passed or a value that means nothing. */
usec retry_after_parse(const char *value, const char *reply_date, usec now);
