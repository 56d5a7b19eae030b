#include "schedule/event_pool.h"

#include <stdlib.h>

#include "store/writer.h"

enum { EVENT_BUDGET = 16 << 20 };

static void on_claimed(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct weighed_claim *demand = (struct weighed_claim *)write;
    struct event_pool *pool = write->arg;

    (void)problem;
    if (demand->deferred && demand->room == 0 && demand->claim.count == 0)
        budget_close(&pool->budget, demand, clock_monotonic());
    level_end_claim(demand->level, write, &demand->claim, outcome, demand->has_more);
    free(demand);
}

static struct write *claim_for(struct event_pool *pool, const struct candidate *candidate, usec now)
{
    struct weighed_claim *demand =
        budget_begin_claim(&pool->budget, candidate->level, (struct opening){ 0 }, now);

    candidate->level->booking = candidate->booking;
    demand->write = (struct write){
        .type = WRITE_ROUTINE, .routine = &claim_events, .rides = true, .done = on_claimed, .arg = pool
    };
    return &demand->write;
}

usec event_pool_fill(struct event_pool *pool, struct writer *writer, bool may_claim, usec now)
{
    struct allotment *allotment = &pool->allotment;
    bool is_closed = now < pool->budget.closed_until;

    allotment->count = 0;
    for (struct level *level = may_claim && !is_closed ? TAILQ_FIRST(&pool->levels.all) : NULL; level != NULL;
         level = TAILQ_NEXT(level, all))
        allotment_add(allotment,
                      (struct candidate){ .lane = level->lane, .want = &level->want, .level = level });
    if (!allotment_is_idle(allotment, &pool->grants))
        allotment_make(allotment, &pool->grants, EVENT_SLOTS, now);
    for (size_t i = 0; i < allotment->count; i++)
        if (allotment->candidates[i].want->granted > 0)
            writer_add(writer, claim_for(pool, &allotment->candidates[i], now));
    return is_closed ? pool->budget.closed_until : FOREVER;
}

void event_pool_init(struct event_pool *pool, struct segment *segment, unsigned worker)
{
    grants_init(&pool->grants, segment_annex(segment, ANNEX_FOR_EVENTS), worker, EVENT_SLOTS);
    pool->budget.size = EVENT_BUDGET;
    pool->levels = (struct levels){ .grants = &pool->grants };
    TAILQ_INIT(&pool->levels.all);
}

void event_pool_free(struct event_pool *pool)
{
    levels_clear(&pool->levels);
    allotment_free(&pool->allotment);
    free(pool->grants.kept);
}
