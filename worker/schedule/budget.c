#include "schedule/budget.h"

#include <sys/param.h>

#include "base/memory.h"

#define PAUSE_WHEN_SHORT (50 * MILLISECOND)

/* The store's answer is in memory beside the tasks that are made from it. */
enum { WEIGHT_IN_A_COMMIT = 16 << 20 };

struct weighed_claim *budget_begin_claim(const struct budget *budget, struct level *level,
                                         struct opening opening, usec now)
{
    struct weighed_claim *demand = memory_new(1, sizeof *demand);
    size_t held = level->levels->grants->weight;

    demand->claim = level_begin_claim(level, opening);
    demand->level = level;
    demand->began_at = now;
    if (now >= budget->closed_until && held < budget->size)
        demand->room = MIN(budget->size - held, (size_t)WEIGHT_IN_A_COMMIT);
    return demand;
}

/* A claim that began within a pause must not begin the next. With commits that follow each other closely, one
 * would span the end of every pause, and the budget would never open. */
usec budget_close(struct budget *budget, const struct weighed_claim *demand, usec now)
{
    if (demand->began_at >= budget->closed_until)
        budget->closed_until = now + PAUSE_WHEN_SHORT;
    return budget->closed_until;
}
