/* shm/target_table.h - finds a target's entry in shared memory. Everything here is under the lock. */
#pragma once

#include "shm/targets.h"

enum { TARGETS_MAX = 1 << 16 };

/* The entry stays the same for as long as any worker has the target. The newest worker's `spacing` between
 * calls applies at once. NULL if the table is full. */
struct shared_target *targets_enter(struct segment *segment, int64_t lease, uint64_t name, usec spacing,
                                    usec now);

/* What one worker knows of an endpoint, and since when. Workers' caches may differ, and the latest counts. */
struct endpoint_view {
    uint64_t name;
    int32_t epoch; /* another one clears its health */
    usec spacing, known_at;
};

/* The entry for an endpoint, in their annex. There are more endpoints than entries, so it stays the same only
 * while the lock is held or its lane has a task at work. */
struct shared_target *targets_borrow(struct segment *annex, const struct endpoint_view *view, usec now);
