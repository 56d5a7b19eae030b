#include "schedule/plan.h"

#include <limits.h>
#include <sys/param.h>

unsigned plan_reserve(unsigned size)
{
    return size / 4;
}

static bool is_in_reserve(const struct pool *pool)
{
    return pool->size - pool->held <= plan_reserve(pool->size);
}

/* How much room one more grant must leave to the rival, who wants this much. */
static unsigned owed(const struct pool *pool, unsigned wanted)
{
    unsigned level = pool->own + pool->rival.is_next;

    return level > pool->rival.held ? MIN(level - pool->rival.held, wanted) : 0;
}

/* The rival is owed no slot that it may not use. */
static unsigned usable_by_rival(const struct pool *pool)
{
    unsigned open = is_in_reserve(pool) ? 0 : pool->size - plan_reserve(pool->size) - pool->held;
    unsigned barred = MIN(pool->rival.barred, pool->rival.wants_slots);

    return pool->rival.wants_slots - barred + MIN(barred, open);
}

static bool is_held_back(const struct pool *pool, const struct want *want)
{
    const struct plan_target *target = want->lane->target;

    if (target->calls == 0 || (target->down[want->purpose] && !target->may_probe[want->purpose]))
        return true;

    /* A task that has failed before may be what the supplier chokes on, and would be a poor probe. */
    if (want->purpose == PURPOSE_SEND && target->down[PURPOSE_SEND] && target->has_untried && !want->untried)
        return true;
    return target->ailing[want->purpose] && (pool->ailing >= MAX(plan_reserve(pool->size), 1) ||
                                             (is_in_reserve(pool) && pool->ailing_in_reserve > 0));
}

static enum obstacle obstacle_of(const struct pool *pool, const struct want *want)
{
    const struct plan_lane *lane = want->lane;
    const struct plan_target *target = lane->target;
    unsigned owed_slots = owed(pool, usable_by_rival(pool));
    unsigned owed_of_target = target->rival_waits ? owed(pool, pool->rival.wants_target) : 0;

    if (is_held_back(pool, want))
        return OBSTACLE_TARGET;
    if (target->limit > 0 && target->held + owed_of_target >= target->limit)
        return OBSTACLE_LIMIT;
    if (pool->held >= pool->size)
        return OBSTACLE_SLOTS;
    if ((target->limit == 0 || target->keeps_reserve) && !lane->ignores_reserve &&
        (lane->held > 0 || MIN(owed_of_target, owed_slots) > 0) &&
        pool->held + owed_slots + plan_reserve(pool->size) >= pool->size &&
        (lane->held > 0 || is_in_reserve(pool)))
        return OBSTACLE_RESERVE;
    return pool->available > owed_slots ? OBSTACLE_NONE : OBSTACLE_SLOTS;
}

static bool comes_before(const struct want *one, const struct want *other)
{
    const struct plan_lane *lane = one->lane, *other_lane = other->lane;

    if (lane->tenant->held != other_lane->tenant->held)
        return lane->tenant->held < other_lane->tenant->held;
    if (lane->tenant != other_lane->tenant)
        return lane->tenant->served != other_lane->tenant->served
                   ? lane->tenant->served < other_lane->tenant->served
                   : lane->tenant < other_lane->tenant;

    if (one->priority != other->priority)
        return one->priority > other->priority;
    if (lane->held != other_lane->held)
        return lane->held < other_lane->held;
    return lane->served != other_lane->served ? lane->served < other_lane->served
                                              : one->served < other->served;
}

static void grant(struct pool *pool, struct want *want)
{
    struct plan_lane *lane = want->lane;
    struct plan_target *target = lane->target;

    want->granted++;
    want->granted_in_reserve += is_in_reserve(pool);
    want->served = lane->served = lane->tenant->served = ++pool->turns;
    lane->held++;
    lane->tenant->held++;
    target->held++;
    target->calls--;
    target->may_probe[want->purpose] = false;
    pool->ailing += target->ailing[want->purpose];
    pool->ailing_in_reserve += target->ailing[want->purpose] && is_in_reserve(pool);
    pool->held++;
    pool->own++;
    pool->available--;
}

static void set_aside(struct want **wants, size_t index, size_t *count)
{
    struct want *want = wants[index];

    wants[index] = wants[--*count];
    wants[*count] = want;
}

void plan_share(struct pool *pool, struct want **wants, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        wants[i]->granted = wants[i]->granted_in_reserve = 0;
        wants[i]->lane->tenant->lowest = INT_MIN;
        wants[i]->lane->target->has_untried = false;
    }
    for (size_t i = 0; i < count; i++)
        wants[i]->lane->target->has_untried |= wants[i]->untried;
    while (count > 0) {
        size_t first = 0;

        /* A grant never lifts an obstacle, so a want that has met one is done. */
        for (size_t i = 0; i < count;) {
            struct want *want = wants[i];
            bool is_served = want->granted == want->wanted && !want->has_more;

            want->obstacle = is_served ? OBSTACLE_NONE : obstacle_of(pool, want);
            if (want->obstacle == OBSTACLE_NONE && !is_served && want->priority < want->lane->tenant->lowest)
                want->obstacle = OBSTACLE_SLOTS;
            if (is_served || want->obstacle != OBSTACLE_NONE)
                set_aside(wants, i, &count);
            else if (comes_before(wants[i++], wants[first]))
                first = i - 1;
        }
        if (count > 0 && wants[first]->granted < wants[first]->wanted) {
            grant(pool, wants[first]);
        } else if (count > 0) {
            wants[first]->lane->tenant->lowest = wants[first]->priority;
            set_aside(wants, first, &count);
        }
    }
}
