/* shm/seats.h - a seat for each living worker, and a bell to wake it. There are more seats than `workers`,
 * since workers that a reload has replaced stay until their tasks end. */
#pragma once

#include "shm/segment.h"

enum { SEATS_MAX = 256 };

/* For the master, before the fork. Leases rise from call to call. Returns the seat, or -1 if all are taken.
 */
int seats_assign(struct segment *segment, int64_t lease);
void seats_set_pid(struct segment *segment, unsigned seat, int pid);

struct seat_view {
    unsigned seat;
    int pid;
    int64_t lease;
    int64_t heartbeat; /* monotonic microseconds; 0 until the first */
    bool ready;        /* it has served, with the store in reach */
};

/* Lists the seats in use. Every lease up to *newest_lease that is not listed belongs to a dead worker. */
size_t seats_list(struct segment *segment, struct seat_view views[static SEATS_MAX], int64_t *newest_lease);

/* For the worker. The master kills one whose heartbeat stops. */
void seats_beat(struct segment *segment, unsigned seat, int64_t now);
void seats_set_ready(struct segment *segment, unsigned seat);

enum bell {
    BELL_SLOTS = 1 << 0,  /* slots were given to this seat, or freed */
    BELL_TASKS = 1 << 1,  /* the row of a task that this seat runs has changed */
    BELL_LEASES = 1 << 2, /* a worker has died */
};

/* The descriptor becomes readable when the seat is rung. seats_hear() returns the bells and clears them. */
int seats_bell_fd(struct segment *segment, unsigned seat);
void seats_ring(struct segment *segment, unsigned seat, enum bell bell);
unsigned seats_hear(struct segment *segment, unsigned seat);
