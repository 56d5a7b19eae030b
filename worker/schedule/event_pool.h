/* schedule/event_pool.h - the slots in which events and replays make their deliveries.
 *
 * They are apart from the others, so that a burst of events takes no slot from an order, and endpoints that
 * hang hold up no event. */
#pragma once

#include "schedule/allot.h"
#include "schedule/budget.h"

struct writer;

struct event_pool {
    struct grants grants;
    struct levels levels;
    struct allotment allotment;
    struct budget budget;
};

/* `segment` is the daemon's own. */
void event_pool_init(struct event_pool *pool, struct segment *segment, unsigned worker);
void event_pool_free(struct event_pool *pool);

/* Adds its claims to the commit that is being filled, or only gives up the slots that are offered. Returns
 * when to fill one at the latest. */
usec event_pool_fill(struct event_pool *pool, struct writer *writer, bool may_claim, usec now);
