/* shm/workers.h - an entry for each living worker, and a way to wake it. There are more entries than
 * `workers`, since workers that a reload has replaced stay until their tasks end. Nothing here takes the
 * lock. */
#pragma once

#include "shm/segment.h"

enum { WORKERS_MAX = 256 };

/* For the master, before the fork. Leases rise from call to call. Returns the worker's number, or -1 if all
 * entries are taken. */
int worker_entry_assign(struct segment *segment, int64_t lease);
void worker_entry_set_pid(struct segment *segment, unsigned worker, int pid);

struct worker_view {
    unsigned number;
    int pid;
    int64_t lease;
    int64_t heartbeat; /* monotonic microseconds; 0 until the first */
    bool ready;        /* it has served, with the store in reach */
};

/* Lists the entries in use. Every lease up to *newest_lease that is not listed belongs to a dead worker. */
size_t worker_entries_list(struct segment *segment, struct worker_view views[static WORKERS_MAX],
                           int64_t *newest_lease);

/* For the worker. The master kills one whose heartbeat stops. */
void worker_entry_beat(struct segment *segment, unsigned worker, int64_t now);
void worker_entry_set_ready(struct segment *segment, unsigned worker);

enum wakeup {
    WAKEUP_SLOTS = 1 << 0,  /* something that it waits for may have come free */
    WAKEUP_TASKS = 1 << 1,  /* the row of a task that it runs has changed */
    WAKEUP_LEASES = 1 << 2, /* a worker has died */
};

/* The descriptor becomes readable when the worker is woken. wakeup_take() returns the reasons and clears
 * them. */
int wakeup_fd(struct segment *segment, unsigned worker);
void wakeup_send(struct segment *segment, unsigned worker, enum wakeup reason);
unsigned wakeup_take(struct segment *segment, unsigned worker);

/* WAKEUP_SLOTS for each other worker whose demand says that it waits. Call it after unlocking, since the
 * woken worker may take our core and then want the lock. */
void wakeup_waiting(struct segment *segment, unsigned sender);
