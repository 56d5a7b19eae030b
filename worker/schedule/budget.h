/* schedule/budget.h - bounds the memory that the large tasks of a pool with many slots take in one worker. */
#pragma once

#include "schedule/levels.h"
#include "store/weighed_claim.h"

struct budget {
    size_t size;
    usec closed_until; /* it has run short; all that wait for it ask again then, and so take turns */
};

/* Begins the claim of what the plan granted, and takes over the opening. The caller fills in the write,
 * and frees it all. */
struct weighed_claim *budget_begin_claim(const struct budget *budget, struct level *level,
                                         struct opening opening, usec now);

/* The claim has found no room. Returns when to ask again, which may be past. */
usec budget_close(struct budget *budget, const struct weighed_claim *demand, usec now);
