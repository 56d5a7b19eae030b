#include "run/jobs/outlook.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

#define QUICK_LOOK (MILLISECOND / 4)
#define LONGEST_WITHOUT_FAR_LOOK (10 * SECOND)

/* Slow far looks get a hundredth of the time. */
enum { PAUSE_PER_LOOK = 100 };

void outlook_hear(struct outlook *outlook, struct job_level level)
{
    size_t known = outlook->levels.count;
    const struct job_level *entry = job_levels_add(&outlook->levels, level);

    if (outlook->levels.count > known)
        outlook->heard = memory_resize(outlook->heard, outlook->levels.count, sizeof *outlook->heard);
    outlook->heard[entry - outlook->levels.items] = ++outlook->news;
}

uint64_t outlook_guide(const struct outlook *outlook, struct taking *taking, usec now)
{
    taking->looks_far |= now >= outlook->looks_far_at;
    for (size_t i = 0; !taking->looks_far && i < outlook->levels.count; i++)
        job_levels_add(&taking->levels, outlook->levels.items[i]);
    return outlook->news;
}

/* One slow look is only a busy moment. */
static void note_far_look(struct outlook *outlook, usec took, usec now)
{
    usec usual = MIN(took, outlook->last_far_look);

    outlook->last_far_look = took;
    if (usual > QUICK_LOOK)
        outlook->looks_far_at = now + MIN(PAUSE_PER_LOOK * usual, LONGEST_WITHOUT_FAR_LOOK);
}

bool outlook_is_slow(const struct outlook *outlook)
{
    return outlook->last_far_look > QUICK_LOOK;
}

/* The take has seen all that was heard before it, but perhaps nothing that was heard since. */
void outlook_learn(struct outlook *outlook, const struct taking *taking, uint64_t guided, usec now)
{
    size_t kept = 0;

    for (size_t i = 0; i < outlook->levels.count; i++) {
        if (outlook->heard[i] > guided) {
            outlook->levels.items[kept] = outlook->levels.items[i];
            outlook->heard[kept++] = outlook->heard[i];
        }
    }
    outlook->levels.count = kept;
    for (size_t i = 0; i < taking->levels.count; i++)
        outlook_hear(outlook, taking->levels.items[i]);
    if (taking->far_look_took > 0)
        note_far_look(outlook, taking->far_look_took, now);
}

void outlook_free(struct outlook *outlook)
{
    free(outlook->levels.items);
    free(outlook->heard);
}
