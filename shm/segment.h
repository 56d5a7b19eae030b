/* shm/segment.h - the memory that one daemon's processes share: its present, never its record.
 *
 * The master creates it before it forks. It has no name, so nothing is left behind. Everything held in it
 * names its holder, and any process may be killed at any instruction without leaking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct segment;

/* Returns NULL and sets errno on failure. */
struct segment *segment_create(unsigned worker_count, unsigned slot_count);
void segment_destroy(struct segment *segment);

/* An annex is a further segment, for tasks that have slots of their own. It has its own lock, slots, lanes
 * and targets, and shares the workers and counters. It is reclaimed and destroyed with the first. */
enum annex { ANNEX_FOR_ENDPOINTS, ANNEX_FOR_EVENTS };
enum { EVENT_SLOTS = 256 };

/* Fails as segment_create() does. */
bool segment_add_annexes(struct segment *segment, unsigned endpoint_slots);
struct segment *segment_annex(const struct segment *segment, enum annex annex);

/* The one lock, for all that says "under the lock". Nothing may block while it is held. */
void segment_lock(struct segment *segment);
void segment_unlock(struct segment *segment);

/* For the master, once it has reaped a worker: frees its entry and all that it held, and wakes the others for
 * every reason. Returns false, and is to be called again, if a stuck worker holds a lock; its pid is then in
 * *stuck. */
bool segment_reclaim(struct segment *segment, unsigned worker, int *stuck);

/* For the master: the pid of a worker that keeps the lock, and so holds up all the others. Else 0. */
int segment_stuck_holder(struct segment *segment);
