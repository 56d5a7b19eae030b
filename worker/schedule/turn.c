#include "schedule/turn.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"

/* Half a commit costs the store nearly as much as a whole one. So a worker shares the queue's work with
 * another only once it holds this many slots. */
enum { ENOUGH_TO_SHARE = 128 };

void turn_add(struct turn *turn, struct candidate candidate)
{
    if (turn->count == turn->room) {
        turn->room = 2 * turn->room + 8;
        turn->candidates = memory_resize(turn->candidates, turn->room, sizeof *turn->candidates);
        turn->wants = memory_resize(turn->wants, turn->room, sizeof(struct want *));
    }
    turn->wants[turn->count] = candidate.want;
    turn->candidates[turn->count++] = candidate;
}

static uint64_t bit_of(const struct target *target)
{
    return UINT64_C(1) << target->shared->name % 64;
}

static void read_lane(const struct segment *segment, struct lane *lane, const struct demand *rival, usec now)
{
    const struct shared_target *shared = lane->target->shared;
    struct plan_target *target = &lane->target->plan;
    struct lane_load load = lanes_load(segment, lane->tenant_hash, shared);

    lane->plan.held = load.lane;
    lane->plan.tenant->held = load.tenant;
    target->held = load.target[PURPOSE_SEND] + load.target[PURPOSE_QUERY];
    target->calls = target_may_start(lane->target) ? target_calls_allowed(shared, now) : 0;
    target->ailing = target_is_ailing(shared);
    target->rival_waits = rival != NULL && (rival->targets & bit_of(lane->target)) != 0;
    for (enum purpose purpose = 0; purpose < PURPOSES; purpose++) {
        target->down[purpose] = target_is_down(shared, purpose);
        target->may_probe[purpose] = load.target[purpose] == 0 && now >= shared->health[purpose].next_probe;
    }
}

static struct pool read_pool(struct turn *turn, struct grants *grants, unsigned max_active, usec now)
{
    struct segment *segment = grants->segment;
    struct total_load load = lanes_total(segment, grants->worker);
    int number = slots_rival(segment, grants->worker);
    const struct demand *rival = number >= 0 ? slots_demand(segment, (unsigned)number) : NULL;
    struct pool pool = { .size = max_active,
                         .held = load.all,
                         .own = load.own,
                         .ailing = load.ailing,
                         .ailing_in_reserve = load.ailing_in_reserve,
                         .available = grants->offered + slots_free(segment),
                         .turns = turn->grants_made };

    if (rival != NULL) {
        bool shares_queue = slots_held(segment, grants->worker) >= ENOUGH_TO_SHARE;

        pool.rival =
            (struct rival){ .held = slots_held(segment, (unsigned)number),
                            .wants_slots = rival->submits + (shares_queue ? rival->queued : 0),
                            .wants_target = rival->submits + rival->limited,
                            .is_next = rival->served_at < slots_demand(segment, grants->worker)->served_at };
    }
    for (size_t i = 0; i < turn->count; i++)
        read_lane(segment, turn->candidates[i].lane, rival, now);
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

static void note_demand(struct turn *turn, struct demand *demand, const struct candidate *candidate, usec now)
{
    const struct want *want = candidate->want;
    unsigned left = want->wanted - want->granted;

    demand->is_waiting |= want->obstacle != OBSTACLE_NONE;
    if (want->obstacle == OBSTACLE_TARGET) {
        usec time = next_chance_of(candidate, now);

        turn->next_chance = MIN(turn->next_chance, time);
    } else if (candidate->level != NULL) {
        demand->queued += want->obstacle == OBSTACLE_SLOTS || want->obstacle == OBSTACLE_RESERVE ? left : 0;
    } else if (want->obstacle != OBSTACLE_NONE) {
        *(want->obstacle == OBSTACLE_LIMIT ? &demand->limited : &demand->submits) += left;
        demand->targets |= bit_of(candidate->lane->target);
    }
}

void turn_take(struct turn *turn, struct grants *grants, unsigned max_active, usec now)
{
    struct demand *published = slots_demand(grants->segment, grants->worker);
    struct demand demand = { .served_at = published->served_at };
    unsigned granted = 0;

    turn->credit = grants->offered;
    turn->next_chance = FOREVER;
    segment_lock(grants->segment);
    struct pool pool = read_pool(turn, grants, max_active, now);
    plan_share(&pool, turn->wants, turn->count);
    for (struct candidate *candidate = turn->candidates; candidate < turn->candidates + turn->count;
         candidate++) {
        if (candidate->want->granted > 0)
            candidate->booking = grants_book(grants, candidate->lane, candidate->want, now);
        granted += candidate->want->granted;
        note_demand(turn, &demand, candidate, now);
    }
    grants_promise(grants, granted, turn->credit);

    demand.is_committing = granted + turn->credit > 0;
    demand.is_waiting &= !demand.is_committing; /* it looks again after the commit anyway */
    if (granted > 0)
        demand.served_at = now;
    bool makes_room = grants->departed > granted || demand.submits < published->submits ||
                      demand.limited < published->limited || demand.queued < published->queued;
    *published = demand;
    turn->slots_turn = slots_are_turning(grants->segment);
    segment_unlock(grants->segment);

    if (makes_room)
        wakeup_waiting(grants->segment, grants->worker);
    turn->grants_made = pool.turns;
    grants->offered = grants->departed = 0;
    grants->commit++;
}

void turn_free(struct turn *turn)
{
    free(turn->candidates);
    free(turn->wants);
}
