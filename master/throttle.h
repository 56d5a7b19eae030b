/* master/throttle.h - spaces out the starts of a child that keeps failing. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Starts out zeroed. */
struct throttle {
    usec started_at, pause;
};

bool throttle_allows(const struct throttle *throttle, usec now);

/* `worked` says that the child got as far as doing its job. */
void throttle_note_end(struct throttle *throttle, bool worked);
