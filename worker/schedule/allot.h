/* schedule/allot.h - what one worker allots before a commit. Under the lock it reads how things
 * stand, has the plan made, books what that granted, and tells the other workers what it still waits for. */
#pragma once

#include "schedule/grants.h"

struct candidate {
    struct lane *lane;
    struct want *want;
    struct level *level; /* NULL for the lane's applicants */
    struct booking booking;
    usec chance; /* if its target holds it back: when time alone lifts that, or FOREVER */
};

/* Starts out zeroed. */
struct allotment {
    struct candidate *candidates;
    struct want **wants;
    size_t count, room;
    uint64_t turns;

    unsigned credit;  /* slots that the commit's own saves give up */
    unsigned at_work; /* the daemon's tasks, those just granted included */
    bool is_short;    /* some wait for a slot */
    bool slots_move;  /* some of the daemon's slots only wait for the store */
    usec next_chance; /* when time alone lifts an obstacle, or FOREVER */
};

void allotment_add(struct allotment *allotment, struct candidate candidate);

/* Whether making it would change nothing. */
bool allotment_is_idle(const struct allotment *allotment, const struct grants *grants);

void allotment_make(struct allotment *allotment, struct grants *grants, unsigned max_active, usec now);
void allotment_free(struct allotment *allotment);
