/* base/times.h - durations and moments as people write them. Pure. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

/* "250ms", "10s", "1.5m", "2h", "7d", or a bare number of seconds. Never negative, at most 100 years. */
bool duration_parse(struct span text, usec *duration);
void duration_write(struct buffer *out, usec duration);

/* RFC 3339, also with an offset such as +0100 or +01. Written in UTC with six decimals, without quotes. */
bool moment_parse(struct span text, usec *moment);
void moment_write(struct buffer *out, usec moment);
