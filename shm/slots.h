/* shm/slots.h - caps the active tasks over all workers, and lets each say what it waits for.
 *
 * The table is the truth and the semaphore is its count. A slot is either free, or held by one worker.
 * Everything here is under the lock. */
#pragma once

#include "shm/segment.h"

enum { SLOT_NONE = -1, SLOT_TENANT_ROOM = 65, SLOT_ID_ROOM = 256 };

/* SLOT_NONE if none is free. */
int slots_take(struct segment *segment, unsigned worker);
void slots_release(struct segment *segment, int slot);
unsigned slots_free(struct segment *segment);
unsigned slots_held(const struct segment *segment, unsigned worker);

/* What a worker would start if others left it room. */
struct demand {
    unsigned submits;   /* that wait for a slot */
    unsigned queued;    /* tasks that it would claim */
    unsigned barred;    /* of those two, the ones that the reserve keeps out */
    unsigned limited;   /* submits that wait for their target's `max_concurrent` */
    uint64_t targets;   /* one bit for each of the submits' targets, by its `name` modulo 64 */
    int64_t served_at;  /* monotonic: when it last started a task */
    bool is_waiting;    /* for anything that another worker holds, and so wants to be woken */
    bool is_committing; /* slots of its own only wait for the store */
};

struct demand *slots_demand(struct segment *segment, unsigned worker);

/* Of the other workers with a demand, one with submits comes first, then the one that holds fewest, then the
 * one that was served longest ago. Else -1. */
int slots_rival(const struct segment *segment, unsigned worker);

/* Whether any worker's slots only wait for the store. */
bool slots_are_moving(const struct segment *segment);

/* Names the task in a held slot. Names that do not fit are cut. */
void slots_label(struct segment *segment, int slot, const char *tenant, const char *id);

/* The worker that holds a slot for this task, or -1. */
int slots_holder(const struct segment *segment, const char *tenant, const char *id);

struct slot_view {
    int pid;
    char tenant[SLOT_TENANT_ROOM], id[SLOT_ID_ROOM]; /* empty until it is labelled */
};

/* Lists the held slots. `views` has room for every slot. */
size_t slots_list(const struct segment *segment, struct slot_view *views);
