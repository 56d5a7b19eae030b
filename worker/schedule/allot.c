#include "schedule/allot.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"

/* Half a commit costs the store nearly as much as a whole one. So a worker shares the queue's work with
 * another only once it holds this many slots. */
enum { ENOUGH_TO_SHARE = 128 };

void allotment_add(struct allotment *allotment, struct candidate candidate)
{
    if (allotment->count == allotment->room) {
        allotment->room = 2 * allotment->room + 8;
        allotment->candidates =
            memory_resize(allotment->candidates, allotment->room, sizeof *allotment->candidates);
        allotment->wants = memory_resize(allotment->wants, allotment->room, sizeof(struct want *));
    }
    allotment->wants[allotment->count] = candidate.want;
    allotment->candidates[allotment->count++] = candidate;
}

static uint64_t bit_of(const struct target *target)
{
    return UINT64_C(1) << target->shared->name % 64;
}

static void read_lane(struct segment *segment, struct lane *lane, const struct demand *rival, usec now)
{
    if (lane->target->endpoint != NULL)
        lane->target->shared = targets_borrow(segment, &lane->target->view, now);

    const struct shared_target *shared = lane->target->shared;
    struct plan_target *target = &lane->target->plan;
    struct lane_load load = lanes_load(segment, lane->tenant_hash, shared);

    lane->plan.held = load.lane;
    lane->plan.tenant->held = load.tenant;
    target->held = load.target[PURPOSE_SEND] + load.target[PURPOSE_QUERY];
    target->calls = target_may_start(lane->target) ? target_calls_allowed(shared, now) : 0;
    target->rival_waits = rival != NULL && (rival->targets & bit_of(lane->target)) != 0;
    for (enum purpose purpose = 0; purpose < PURPOSES; purpose++) {
        target->ailing[purpose] = target_is_ailing(shared, purpose);
        target->down[purpose] = target_is_down(shared, purpose);
        target->may_probe[purpose] = load.target[purpose] == 0 && now >= shared->health[purpose].next_probe;
    }
}

/* Returns the rival's demand, or NULL if there is none. */
static const struct demand *read_rival(const struct grants *grants, struct pool *pool)
{
    struct segment *segment = grants->segment;
    int rival = slots_rival(segment, grants->worker);

    if (rival < 0)
        return NULL;

    const struct demand *demand = slots_demand(segment, (unsigned)rival);
    bool shares_queue = slots_held(segment, grants->worker) >= ENOUGH_TO_SHARE;
    pool->rival =
        (struct rival){ .held = slots_held(segment, (unsigned)rival),
                        .wants_slots = demand->submits + (shares_queue ? demand->queued : 0),
                        .barred = demand->barred,
                        .wants_target = demand->submits + demand->limited,
                        .is_next = demand->served_at < slots_demand(segment, grants->worker)->served_at };
    return demand;
}

static struct pool read_pool(struct allotment *allotment, struct grants *grants, unsigned max_active,
                             usec now)
{
    struct total_load load = lanes_total(grants->segment, grants->worker);
    struct pool pool = { .size = max_active,
                         .held = load.all,
                         .own = load.own,
                         .ailing = load.ailing,
                         .ailing_in_reserve = load.ailing_in_reserve,
                         .available = grants->offered + slots_free(grants->segment),
                         .turns = allotment->turns };
    const struct demand *rival = read_rival(grants, &pool);

    for (size_t i = 0; i < allotment->count; i++)
        read_lane(grants->segment, allotment->candidates[i].lane, rival, now);
    return pool;
}

static usec next_chance_of(const struct candidate *candidate, usec now)
{
    const struct shared_target *shared = candidate->lane->target->shared;
    enum purpose purpose = candidate->want->purpose;
    usec time = MAX(target_next_call(shared),
                    target_is_down(shared, purpose) ? shared->health[purpose].next_probe : 0);

    return time > now ? time : FOREVER;
}

static void note_demand(struct allotment *allotment, struct demand *demand, struct candidate *candidate,
                        usec now)
{
    const struct want *want = candidate->want;
    unsigned left = want->wanted - want->granted;

    demand->is_waiting |= want->obstacle != OBSTACLE_NONE;
    demand->barred += want->obstacle == OBSTACLE_RESERVE ? left : 0;
    if (want->obstacle == OBSTACLE_TARGET) {
        candidate->chance = next_chance_of(candidate, now);
        allotment->next_chance = MIN(allotment->next_chance, candidate->chance);
    } else if (candidate->level != NULL) {
        demand->queued += want->obstacle == OBSTACLE_SLOTS || want->obstacle == OBSTACLE_RESERVE ? left : 0;
    } else if (want->obstacle != OBSTACLE_NONE) {
        *(want->obstacle == OBSTACLE_LIMIT ? &demand->limited : &demand->submits) += left;
        demand->targets |= bit_of(candidate->lane->target);
    }
}

bool allotment_is_idle(const struct allotment *allotment, const struct grants *grants)
{
    const struct demand *demand = slots_demand(grants->segment, grants->worker);

    return allotment->count + grants->offered + grants->departed + demand->queued == 0 &&
           !demand->is_waiting && !demand->is_committing;
}

void allotment_make(struct allotment *allotment, struct grants *grants, unsigned max_active, usec now)
{
    struct demand *published = slots_demand(grants->segment, grants->worker);
    struct demand demand = { .served_at = published->served_at };
    unsigned granted = 0;

    allotment->credit = grants->offered;
    allotment->next_chance = FOREVER;
    segment_lock(grants->segment);
    struct pool pool = read_pool(allotment, grants, max_active, now);
    plan_share(&pool, allotment->wants, allotment->count);
    for (struct candidate *candidate = allotment->candidates;
         candidate < allotment->candidates + allotment->count; candidate++) {
        if (candidate->want->granted > 0)
            candidate->booking = grants_book(grants, candidate->lane, candidate->want, now);
        granted += candidate->want->granted;
        note_demand(allotment, &demand, candidate, now);
    }
    grants_promise(grants, granted, allotment->credit);

    demand.is_committing = granted + allotment->credit > 0;
    demand.is_waiting &= !demand.is_committing; /* it looks again after the commit anyway */
    if (granted > 0)
        demand.served_at = now;
    bool makes_room = grants->departed > granted ||
                      (granted > 0 && pool.rival.wants_slots > 0 && slots_free(grants->segment) > 0) ||
                      demand.submits < published->submits || demand.limited < published->limited ||
                      demand.queued < published->queued || demand.barred > published->barred;
    *published = demand;
    allotment->slots_move = slots_are_moving(grants->segment);
    segment_unlock(grants->segment);

    if (makes_room)
        wakeup_waiting(grants->segment, grants->worker);
    allotment->is_short = demand.submits + demand.limited + demand.queued > 0 || granted == max_active;
    allotment->at_work = pool.held;
    allotment->turns = pool.turns;
    grants->offered = grants->stalled = grants->departed = 0;
    grants->commit++;
}

void allotment_free(struct allotment *allotment)
{
    free(allotment->candidates);
    free(allotment->wants);
}
