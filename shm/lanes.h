/* shm/lanes.h - which lanes have tasks at work now, over all workers. Everything here is under the lock.
 *
 * A task counts from when it is granted a slot until its work is done, which is before its slot is free. */
#pragma once

#include "shm/targets.h"

/* What a task is counted as. */
struct lane_use {
    uint64_t tenant; /* string_hash() of its name */
    struct shared_target *target;
    enum purpose purpose;
    bool in_reserve;
};

/* Returns the number for lanes_leave(). No more tasks may be counted than there are slots. */
int lanes_enter(struct segment *segment, unsigned worker, const struct lane_use *use, unsigned count);
void lanes_leave(struct segment *segment, int share);

struct total_load {
    unsigned all, own; /* of every worker, and of this one */
    unsigned ailing, ailing_in_reserve;
};

struct total_load lanes_total(const struct segment *segment, unsigned worker);

/* The tasks of one lane, of its tenant and of its target. */
struct lane_load {
    unsigned lane, tenant, target[PURPOSES];
};

struct lane_load lanes_load(const struct segment *segment, uint64_t tenant,
                            const struct shared_target *target);
