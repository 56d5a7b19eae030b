/* schedule/endpoint_pool.h - the slots of `max_endpoint_calls`. They are shared out by the same plan as the
 * others, and claimed in the same commits. */
#pragma once

#include "schedule/allot.h"
#include "schedule/budget.h"
#include "schedule/endpoint_lanes.h"

struct writer;

struct endpoint_pool {
    unsigned size;
    struct grants grants;
    struct levels levels;
    struct allotment allotment;
    struct budget budget;
    struct endpoint_lanes *lanes;
};

/* `segment` is the daemon's own. The setup's `window_size` is filled in here. */
void endpoint_pool_init(struct endpoint_pool *pool, struct segment *segment, unsigned worker, unsigned size,
                        struct endpoint_lanes_setup setup);
void endpoint_pool_free(struct endpoint_pool *pool);

/* As levels_add(). `whole` is the tenant's lane for the kind `webhook`. */
void endpoint_pool_expect(struct endpoint_pool *pool, const struct lane *whole, const struct level_key *key,
                          usec head);

/* Adds its claims to the commit that is being filled, and returns when to fill one at the latest. Without an
 * event, for the claims' openings, it only gives up the slots that are offered. */
usec endpoint_pool_fill(struct endpoint_pool *pool, struct writer *writer, const struct task_event *event,
                        usec now);

bool endpoint_pool_has_levels(const struct endpoint_pool *pool);
