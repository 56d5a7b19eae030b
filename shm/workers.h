/* shm/workers.h - a seat for each living worker, and a bell to wake it. There are more seats than `workers`,
 * since workers that a reload has replaced stay until their tasks end. */
#pragma once

#include "shm/segment.h"

enum { WORKERS_MAX = 256 };

/* For the master, before the fork. Leases rise from call to call. Returns the seat, or -1 if all are taken.
 */
int worker_entry_assign(struct segment *segment, int64_t lease);
void worker_entry_set_pid(struct segment *segment, unsigned seat, int pid);

struct worker_view {
    unsigned number;
    int pid;
    int64_t lease;
    int64_t heartbeat; /* monotonic microseconds; 0 until the first */
    bool ready;        /* it has served, with the store in reach */
};

/* Lists the seats in use. Every lease up to *newest_lease that is not listed belongs to a dead worker. */
size_t worker_entries_list(struct segment *segment, struct worker_view views[static WORKERS_MAX],
                           int64_t *newest_lease);

/* For the worker. The master kills one whose heartbeat stops. */
void worker_entry_beat(struct segment *segment, unsigned seat, int64_t now);
void worker_entry_set_ready(struct segment *segment, unsigned seat);

enum bell {
    WAKEUP_SLOTS = 1 << 0,  /* slots were given to this seat, or freed */
    WAKEUP_TASKS = 1 << 1,  /* the row of a task that this seat runs has changed */
    WAKEUP_LEASES = 1 << 2, /* a worker has died */
};

/* The descriptor becomes readable when the seat is rung. wakeup_take() returns the bells and clears them. */
int wakeup_fd(struct segment *segment, unsigned seat);
void wakeup_send(struct segment *segment, unsigned seat, enum bell bell);
unsigned wakeup_take(struct segment *segment, unsigned seat);
