#include "schedule/event_pool.h"

#include <stdlib.h>

#include "store/writer.h"

void event_pool_fill(struct event_pool *pool, struct writer *writer, bool may_claim, usec now)
{
    struct allotment *allotment = &pool->allotment;

    allotment->count = 0;
    for (struct level *level = may_claim ? TAILQ_FIRST(&pool->levels.all) : NULL; level != NULL;
         level = TAILQ_NEXT(level, all))
        allotment_add(allotment,
                      (struct candidate){ .lane = level->lane, .want = &level->want, .level = level });
    if (allotment_is_idle(allotment, &pool->grants))
        return;
    allotment_make(allotment, &pool->grants, EVENT_SLOTS, now);
    for (size_t i = 0; i < allotment->count; i++) {
        struct level *level = allotment->candidates[i].level;

        if (level->want.granted > 0) {
            level->booking = allotment->candidates[i].booking;
            writer_add(writer, level_claim(level, (struct opening){ 0 }));
        }
    }
}

void event_pool_init(struct event_pool *pool, struct segment *segment, unsigned worker)
{
    grants_init(&pool->grants, segment_annex(segment, ANNEX_FOR_EVENTS), worker, EVENT_SLOTS);
    pool->levels = (struct levels){ .grants = &pool->grants };
    TAILQ_INIT(&pool->levels.all);
}

void event_pool_free(struct event_pool *pool)
{
    levels_clear(&pool->levels);
    allotment_free(&pool->allotment);
    free(pool->grants.kept);
}
