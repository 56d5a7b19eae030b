/* shm/layout.h - what the segment looks like inside. Private to shm/.
 *
 * What is marked "truth" changes by single stores, so a kill leaves it whole. What is marked "derived" can
 * be wrong only while the lock is held or its holder is dead, and is then counted again from the truth.
 * All zeroes is a valid state, so no page is touched before it is used. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "shm/counters.h"
#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"

enum { CACHE_LINE = 64, LANE_BUCKETS = 2 * LANES_MAX };

struct seat {
    /* Not under the lock, so that the master can watch a worker that is stuck with it. */
    _Alignas(CACHE_LINE) _Atomic int64_t lease; /* 0 if the seat is empty */
    _Atomic int64_t heartbeat;
    atomic_int pid;
    atomic_bool ready;
    atomic_uint bells;
    int bell_fd;

    unsigned demand;      /* truth: how many more slots it could use, those given to it included */
    unsigned held, given; /* derived; `held` includes `given` */
    int first_given;      /* derived; meaningless while none is given */
};

struct slot {
    atomic_uint holder; /* truth: 0 if free, else the seat plus one, with SLOT_GIVEN until it is taken */
    atomic_uint digest; /* truth: of the label, or 0 while there is none */
    int next;           /* derived: in the free list, or in its seat's list of given slots */
};

struct slot_label {
    char tenant[SLOT_TENANT_ROOM], id[SLOT_ID_ROOM];
};

struct lane {
    char name[LANE_NAME_ROOM];
    unsigned active; /* derived */
    atomic_uint failures;
    unsigned probes;
    int64_t booked_until, next_probe;
    struct lane_counters counters;
};

/* Any values are safe: a turn only steers slots, and lapses by itself. */
struct turn {
    unsigned seat;
    int64_t began, lapses; /* monotonic microseconds; `lapses` is 0 while it is nobody's turn */
};

struct segment {
    /* Fixed before the first fork, and so the same in every process. */
    size_t size;
    unsigned seat_count, slot_count;
    struct seat *seats;
    struct slot *slots;
    struct slot_label *labels;
    struct lane *lanes;
    uint16_t *lane_buckets;  /* derived: a hash table of lane numbers plus one */
    atomic_uint *lane_holds; /* truth: LANES_MAX counts for each seat */

    /* Truth: nothing past these has ever been used. */
    atomic_uint seats_used, slots_used, lanes_used;
    _Atomic int64_t newest_lease;

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    sem_t free_slots; /* derived */
    int first_free;   /* derived */
    struct turn turn;

    _Alignas(CACHE_LINE) struct counters counters;
    struct lane_counters uncounted; /* stands in for LANE_NONE */
};

/* Nothing may block between these two. */
void segment_lock(struct segment *segment);
void segment_unlock(struct segment *segment);

/* FNV-1a over the part of a name that fits in `room`. */
uint32_t segment_hash(const char *name, size_t room);

/* Under the lock: the first drops what a seat holds from the truth, the second derives the rest again. */
void slots_forget(struct segment *segment, unsigned seat);
void slots_recount(struct segment *segment);
void lanes_forget(struct segment *segment, unsigned seat);
void lanes_recount(struct segment *segment);

/* Rings every seat in use, even one whose bell is pending: its ringer may have died half way. */
void wakeup_send_all(struct segment *segment, unsigned bells);
