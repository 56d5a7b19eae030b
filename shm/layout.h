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
#include "shm/target_table.h"
#include "shm/workers.h"

enum { CACHE_LINE = 64 };

struct worker_entry {
    /* Not under the lock, so that the master can watch a worker that is stuck with it. */
    _Alignas(CACHE_LINE) _Atomic int64_t lease; /* 0 if the entry is free */
    _Atomic int64_t heartbeat;
    atomic_int pid;
    atomic_bool ready;
    atomic_uint wakeups;
    int wakeup_fd;

    struct demand demand; /* any values are safe: they only steer */
    unsigned held;        /* derived */
};

struct slot {
    atomic_uint holder; /* truth: 0 if free, else the worker plus one */
    atomic_uint digest; /* truth: of the label, or 0 while there is none */
    int next;           /* derived: in the free list */
};

struct slot_label {
    char tenant[SLOT_TENANT_ROOM], id[SLOT_ID_ROOM];
};

/* The tasks that one worker runs in one lane, of one sort. */
struct lane_share {
    atomic_uint count; /* truth; the rest means nothing while it is 0 */
    unsigned worker;
    struct lane_use use;
};

struct segment {
    /* Fixed before the first fork, and so the same in every process. */
    size_t size;
    struct segment *main, *next; /* the daemon's own, which may be this one, and the next annex or NULL */
    unsigned worker_count, slot_count;
    struct worker_entry *workers;
    struct slot *slots;
    struct slot_label *labels;
    struct lane_share *shares; /* as many as slots */
    struct shared_target *targets;

    /* Truth: nothing past these is in use. */
    atomic_uint workers_used, slots_used, shares_used;
    _Atomic int64_t newest_lease;

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    sem_t free_slots; /* derived */
    int first_free;   /* derived */

    _Alignas(CACHE_LINE) struct counters counters;
};

/* Under the lock: the first two drop what a worker holds from the truth, the last derives the rest again. */
void slots_forget(struct segment *segment, unsigned worker);
void lanes_forget(struct segment *segment, unsigned worker);
void slots_recount(struct segment *segment);

/* Wakes every worker, even one whose wakeup is pending: its sender may have died half way. */
void wakeup_send_all(struct segment *segment, unsigned reasons);
