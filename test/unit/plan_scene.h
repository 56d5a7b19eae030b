/* unit/plan_scene.h - a daemon's slots and who asks for them, written down briefly and handed to the
 * plan. */
#pragma once

#include "schedule/plan.h"

enum { TENANTS = 3, TARGETS = 6, ASKS = 6 };

/* Slots that a lane holds, and tasks that it would start. */
struct ask {
    unsigned tenant, target, holds, wants;
    int priority;
    enum purpose purpose;
    bool untried, has_more;

    unsigned gets; /* in a table, what is expected */
    enum obstacle then;
};

struct scene_target {
    unsigned limit, calls; /* 0 is any number */
    bool paused, timed_out, down[PURPOSES], probe_is_due;
    bool ignores_reserve, rival_waits;
};

struct scene {
    const char *name;
    unsigned size;
    struct ask asks[ASKS];
    struct scene_target targets[TARGETS];
    unsigned ailing_in_reserve;
    unsigned committing; /* slots whose work is done, and that are not free yet */
    struct rival rival;
};

struct planned {
    struct pool pool;
    struct plan_tenant tenants[TENANTS];
    struct plan_target targets[TARGETS];
    struct plan_lane lanes[TENANTS][TARGETS];
    struct want wants[ASKS];
};

bool scene_target_is_ailing(const struct scene_target *target, enum purpose purpose);
void scene_set(const struct scene *scene, struct planned *planned);

/* Each `order` below ORDERS hands the wants over in another order. */
enum { ORDERS = 2 * ASKS };
void scene_plan(struct planned *planned, unsigned order);
