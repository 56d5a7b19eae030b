/* api/health.h - what can honestly be said of a supplier's health. Only calls show it, so it goes stale. */
#pragma once

#include "schedule/lane.h"

enum standing {
    STANDING_UP,
    STANDING_DOWN,
    STANDING_UNKNOWN, /* it was down, and nothing has called it for a while */
};

enum standing health_of(const struct target *target, struct segment *segment, enum purpose purpose);

/* Whether it gets few slots, for a reason that has not gone stale. */
bool health_is_ailing(const struct target *target, struct segment *segment);

const char *standing_name(enum standing standing);
