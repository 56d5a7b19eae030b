#include "test/unit/plan_scene.h"

#include <limits.h>

bool scene_target_is_ailing(const struct scene_target *target, enum purpose purpose)
{
    return target->timed_out || target->down[PURPOSE_SEND] || target->down[purpose];
}

static struct plan_target target_of(const struct scene_target *target)
{
    unsigned calls = target->calls > 0 ? target->calls : UINT_MAX;

    return (struct plan_target){ .limit = target->limit,
                                 .calls = target->paused ? 0 : calls,
                                 .down = { target->down[PURPOSE_SEND], target->down[PURPOSE_QUERY] },
                                 .may_probe = { target->probe_is_due, target->probe_is_due },
                                 .ailing = { scene_target_is_ailing(target, PURPOSE_SEND),
                                             scene_target_is_ailing(target, PURPOSE_QUERY) },
                                 .rival_waits = target->rival_waits };
}

void scene_set(const struct scene *scene, struct planned *planned)
{
    struct pool *pool = &planned->pool;

    *planned = (struct planned){
        .pool = { .size = scene->size, .ailing_in_reserve = scene->ailing_in_reserve, .rival = scene->rival }
    };
    for (size_t i = 0; i < TARGETS; i++)
        planned->targets[i] = target_of(&scene->targets[i]);
    for (size_t i = 0; i < ASKS; i++) {
        const struct ask *ask = &scene->asks[i];
        struct plan_lane *lane = &planned->lanes[ask->tenant][ask->target];

        lane->tenant = &planned->tenants[ask->tenant];
        lane->target = &planned->targets[ask->target];
        lane->ignores_reserve = scene->targets[ask->target].ignores_reserve;
        lane->held += ask->holds;
        lane->tenant->held += ask->holds;
        lane->target->held += ask->holds;
        pool->held += ask->holds;
        pool->ailing += lane->target->ailing[ask->purpose] ? ask->holds : 0;
        planned->wants[i] = (struct want){ .lane = lane,
                                           .priority = ask->priority,
                                           .purpose = ask->purpose,
                                           .untried = ask->untried,
                                           .wanted = ask->wants,
                                           .has_more = ask->has_more };
    }
    pool->own = pool->held - scene->rival.held;
    pool->available = pool->size - pool->held - scene->committing;
}

void scene_plan(struct planned *planned, unsigned order)
{
    struct want *wants[ASKS];
    size_t count = 0;

    for (unsigned i = 0; i < ASKS; i++) {
        struct want *want = &planned->wants[(order < ASKS ? order + i : order - i) % ASKS];

        if (want->wanted > 0)
            wants[count++] = want;
    }
    plan_share(&planned->pool, wants, count);
}
