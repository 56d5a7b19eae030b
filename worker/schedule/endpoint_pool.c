#include "schedule/endpoint_pool.h"

#include <stdlib.h>
#include <sys/param.h>

#include "store/writer.h"

/* A lane that waits for a slot makes no claim, and so would not learn of a higher limit. */
#define READ_AGAIN_AFTER (400 * MILLISECOND)
#define SHORTEST_REST (20 * MILLISECOND)

/* Lanes that hold slots may be unable to take more, and must not fill a window by themselves. */
enum { WINDOW_BEYOND_SLOTS = 128 };

/* Twice what the endpoints that hang can hold in their quarter of the default slots. */
enum { PAYLOAD_BUDGET = 128 << 20 };

static void on_claimed(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct weighed_claim *demand = (struct weighed_claim *)write;
    struct endpoint_pool *pool = write->arg;
    struct level *level = demand->level;
    struct endpoint_lane *lane = (struct endpoint_lane *)level->lane;
    struct endpoint *endpoint = level->booking.endpoint;

    (void)problem;
    if (demand->outdated)
        endpoint_lane_read_again(lane);
    else if (outcome == WRITE_COMMITTED && lane->read_at != 0)
        lane->read_at = write->asked_at;
    level_end_claim(level, write, &demand->claim, outcome, demand->has_more);
    if (demand->deferred)
        endpoint_lane_rest(lane, budget_close(&pool->budget, demand, clock_monotonic()));
    else
        endpoint_lane_settle(lane, !demand->outdated);
    endpoint_release(endpoint);
    free(demand);
}

static struct write *claim_for(struct endpoint_pool *pool, const struct candidate *candidate,
                               const char *opening, usec now)
{
    struct endpoint_lane *lane = (struct endpoint_lane *)candidate->lane;
    struct level *level = candidate->level;
    struct weighed_claim *demand =
        budget_begin_claim(&pool->budget, level, (struct opening){ .progress = string_copy(opening) }, now);

    level->booking = candidate->booking;
    level->booking.endpoint = endpoint_hold(lane->target.endpoint);
    lane->holds += level->want.granted;
    demand->revision = lane->target.endpoint->revision;
    demand->write = (struct write){
        .type = WRITE_ROUTINE, .routine = &claim_deliveries, .rides = true, .done = on_claimed, .arg = pool
    };
    return &demand->write;
}

static void gather_candidates(struct endpoint_pool *pool, usec now)
{
    struct level *level;

    for (struct endpoint_lane *lane = TAILQ_FIRST(endpoint_lanes_active(pool->lanes)), *next; lane != NULL;
         lane = next) {
        next = TAILQ_NEXT(lane, of_phase);
        if (now >= MIN(lane->read_at + READ_AGAIN_AFTER, lane->target.endpoint->good_until)) {
            endpoint_lane_read_again(lane);
            continue;
        }
        LIST_FOREACH (level, &lane->lane.levels, of_lane)
            allotment_add(&pool->allotment,
                          (struct candidate){ .lane = &lane->lane, .want = &level->want, .level = level });
    }
}

static bool is_held_back(const struct lane *lane)
{
    const struct level *level;

    LIST_FOREACH (level, &lane->levels, of_lane)
        if (level->want.obstacle != OBSTACLE_TARGET || level->want.granted > 0)
            return false;
    return true;
}

static void rest_if_held_back(const struct candidate *candidate, usec now)
{
    struct endpoint_lane *lane = (struct endpoint_lane *)candidate->lane;

    if (lane->phase == LANE_ACTIVE && is_held_back(candidate->lane) &&
        candidate->chance > now + SHORTEST_REST)
        endpoint_lane_rest(lane, candidate->chance);
}

usec endpoint_pool_fill(struct endpoint_pool *pool, struct writer *writer, const struct task_event *event,
                        usec now)
{
    struct allotment *allotment = &pool->allotment;

    allotment->count = 0;
    if (event != NULL)
        gather_candidates(pool, now);
    if (allotment_is_idle(allotment, &pool->grants))
        return FOREVER;
    allotment_make(allotment, &pool->grants, pool->size, now);

    char *opening = allotment->count > 0 ? kind_webhook.open("", event).progress : NULL;
    for (size_t i = 0; i < allotment->count; i++) {
        if (allotment->candidates[i].want->granted > 0)
            writer_add(writer, claim_for(pool, &allotment->candidates[i], opening, now));
        else
            rest_if_held_back(&allotment->candidates[i], now);
    }
    free(opening);
    return endpoint_pool_has_levels(pool) ? MIN(allotment->next_chance, now + READ_AGAIN_AFTER) : FOREVER;
}

void endpoint_pool_expect(struct endpoint_pool *pool, const struct lane *whole, const struct level_key *key,
                          usec head)
{
    struct endpoint_lane *lane = endpoint_lanes_find(pool->lanes, whole, key->target);

    levels_note(&pool->levels, &lane->lane, key, head);
    endpoint_lane_settle(lane, false);
}

bool endpoint_pool_has_levels(const struct endpoint_pool *pool)
{
    return !TAILQ_EMPTY(endpoint_lanes_active(pool->lanes));
}

static void on_grant_ended(const struct grant *grant)
{
    endpoint_lane_release((struct endpoint_lane *)grant->lane, &grant->calls);
}

void endpoint_pool_init(struct endpoint_pool *pool, struct segment *segment, unsigned worker, unsigned size,
                        struct endpoint_lanes_setup setup)
{
    setup.window_size = size + WINDOW_BEYOND_SLOTS;
    pool->size = size;
    pool->budget.size = PAYLOAD_BUDGET;
    pool->lanes = endpoint_lanes_new(&setup);
    grants_init(&pool->grants, segment_annex(segment, ANNEX_FOR_ENDPOINTS), worker, size);
    pool->grants.ended = on_grant_ended;
    pool->levels = (struct levels){ .grants = &pool->grants };
    TAILQ_INIT(&pool->levels.all);
}

void endpoint_pool_free(struct endpoint_pool *pool)
{
    levels_clear(&pool->levels);
    endpoint_lanes_free(pool->lanes);
    allotment_free(&pool->allotment);
    free(pool->grants.kept);
}
