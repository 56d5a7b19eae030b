/* schedule/grants.h - what a worker's tasks hold in shared memory: a slot, a place in their lane, and a call.
 *
 * A slot is handed over inside a commit. The transaction that ends one task's hold also inserts or claims the
 * next, which is only promised the slot until that has committed. If it fails, the old holder keeps the slot.
 */
#pragma once

#include "schedule/lane.h"

/* Its holder embeds it. */
struct grant {
    struct grants *grants;
    struct lane *lane;
    int slot;      /* SLOT_NONE while it is only promised, and once it is given up */
    int share;     /* its place in the lane, or -1 once it has left */
    bool has_call; /* booked against the rate, and not made yet */
    bool is_quick; /* its target has answered within moments of late */
    usec spacing;  /* of the rate, when it was granted */
    uint64_t offer;
    size_t weight; /* of its task: see budget.h */

    struct endpoint *endpoint; /* held, as it was at the claim; NULL for other targets */
    struct call_record calls;  /* to it */
};

struct grants {
    struct segment *segment;
    unsigned worker;

    uint64_t commit;   /* numbers the commit that is to be filled next */
    unsigned offered;  /* slots that its saves give up */
    unsigned departed; /* tasks that have left their lanes since the last was filled */

    unsigned quick;   /* tasks at work that are expected back within moments */
    unsigned stalled; /* those of them that cannot go on before the next commit */
    size_t weight;    /* of all at work */

    bool is_committing;
    unsigned promised; /* to the riders of the commit under way */
    int *kept;         /* the slots that are there for them so far */
    unsigned kept_count;

    void (*ended)(const struct grant *grant); /* for each that had an endpoint */
};

/* `kept` is the caller's to free. */
void grants_init(struct grants *grants, struct segment *segment, unsigned worker, unsigned slot_count);

/* ---- for the scheduler, under the lock */

/* What the plan granted one want, counted into shared memory: outside the reserve, and within it. */
struct booking {
    struct grants *grants;
    struct endpoint *endpoint;
    usec spacing;
    int shares[2];
    unsigned left[2];
};

struct booking grants_book(struct grants *grants, struct lane *lane, const struct want *want, usec now);

/* Promises this many slots to the commit that is being filled, and takes free ones beyond `credit`. */
void grants_promise(struct grants *grants, unsigned count, unsigned credit);

/* ---- for the scheduler */

/* The next of the booked grants. */
struct grant booking_next(struct booking *booking, struct lane *lane);

/* After the commit: frees the slots that no rider took. */
void grants_close_commit(struct grants *grants);

/* ---- for a grant's holder */

/* For a rider whose commit has succeeded. */
void grant_take_slot(struct grant *grant);

/* Turns a promise into a slot before the commit, if one is there already. Else drops it and returns false. */
bool grant_take_free_slot(struct grant *grant);

void grant_label(const struct grant *grant, const struct task *task);

/* Its work is done, and a save that will give up the slot is about to be pending. */
void grant_offer(struct grant *grant);

/* That save has failed. */
void grant_withdraw(struct grant *grant);

/* A save that its work has to wait for is about to be pending. */
void grant_stall(const struct grant *grant);

/* Gives up all that it still holds. */
void grant_end(struct grant *grant);

/* Whether a call may be made now. If the target has a rate, that books one. */
bool grant_may_call(struct grant *grant);

/* Books a call and returns when it may be made, or FOREVER, having booked nothing, during a Retry-After. */
usec grant_book_call(struct grant *grant);
void grant_return_call(struct grant *grant);

/* Tells the other workers what a call has shown of the supplier. */
void grant_report_call(struct grant *grant, enum call_type call, const struct observation *seen, usec took);
