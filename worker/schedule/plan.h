/* schedule/plan.h - who gets the next slots. Pure.
 *
 * A lane is one tenant's work for one target. The rules:
 *
 *   - The last quarter of the slots, the reserve, goes only to a lane that holds none.
 *   - A target's `limit` takes the place of that rule, unless it `keeps_reserve`.
 *   - Ailing targets together hold at most a quarter of the slots, and at most one of the reserve.
 *   - A slot goes to the tenant that holds fewest, then to its highest priority, then to the lane that
 *     holds fewest.
 *   - A worker leaves a rival worker enough to draw level with it. */
#pragma once

#include "shm/targets.h"

/* The counts are over all workers. `served` is the pool's `turns` at the last grant, and breaks ties. */
struct plan_tenant {
    unsigned held;
    uint64_t served;
    int lowest; /* the plan's own */
};

struct plan_target {
    unsigned held, limit; /* 0 is no limit */
    unsigned calls;       /* how many tasks its pause, rate and Retry-After let start */
    bool keeps_reserve;   /* as endpoints do: all have a limit, and a few would take every slot */
    bool down[PURPOSES];
    bool may_probe[PURPOSES];
    bool ailing[PURPOSES];
    bool has_untried; /* the plan's own */
    bool rival_waits; /* for this same target */
};

struct plan_lane {
    struct plan_tenant *tenant;
    struct plan_target *target;
    unsigned held;
    uint64_t served;
    bool ignores_reserve;
};

/* Why a want gets no more. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_TARGET, /* it is paused, held back, down or ailing */
    OBSTACLE_LIMIT,
    OBSTACLE_RESERVE,
    OBSTACLE_SLOTS,
};

/* Tasks of one lane that are alike to the rules. */
struct want {
    struct plan_lane *lane;
    int priority;
    enum purpose purpose;
    bool untried;
    unsigned wanted;
    bool has_more; /* behind `wanted`, so lower priorities do not get what it leaves */
    uint64_t served;

    /* The plan's answer. */
    unsigned granted, granted_in_reserve;
    enum obstacle obstacle;
};

/* Another worker that waits. */
struct rival {
    unsigned held;
    unsigned wants_slots, wants_target;
    unsigned barred; /* of `wants_slots`, those that may not have the reserve */
    bool is_next;    /* it has waited longer, and so wins a tie */
};

struct pool {
    unsigned size, held, own; /* `own` are this worker's */
    unsigned ailing, ailing_in_reserve;
    unsigned available; /* free, or about to be given up by this worker */
    struct rival rival;
    uint64_t turns;
};

unsigned plan_reserve(unsigned size);

/* Grants slots one by one, and counts them into everything that it was given. It reorders the array. */
void plan_share(struct pool *pool, struct want **wants, size_t count);
