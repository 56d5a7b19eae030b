#include "run/upkeep.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "run/periodic.h"
#include "store/upkeep.h"

#define CHANGES_PAUSE (250 * MILLISECOND)

struct upkeep {
    struct upkeep_setup setup;
    struct periodic looking, counting, pruning;
    struct transaction count;
    struct pruning prune;
};

static void on_changed(void *arg, const struct task *row)
{
    runs_notice(((struct upkeep *)arg)->setup.runs, row);
}

static void on_looked(void *arg)
{
    periodic_rest(&((struct upkeep *)arg)->looking, CHANGES_PAUSE);
}

static void begin_looking(void *arg)
{
    struct upkeep *upkeep = arg;
    struct changes *changes = changes_new((struct changes_callbacks){ on_changed, on_looked, upkeep });

    runs_list_acting(upkeep->setup.runs, changes);
    if (!changes_ask(changes, upkeep->setup.reader))
        on_looked(upkeep);
}

static void begin_counting(void *arg)
{
    struct upkeep *upkeep = arg;
    struct store *store = upkeep->setup.store;
    usec now = upkeep->counting.began_at;
    long long due = store_counters(store)->next_count;

    if (due <= now &&
        atomic_compare_exchange_strong(&store_counters(store)->next_count, &due, now + store_timeout(store)))
        store_count_open(store, upkeep->setup.query_link, &upkeep->count);
    else
        periodic_rest(&upkeep->counting, SECOND);
}

static void on_counted(void *arg, const struct problem *problem)
{
    struct upkeep *upkeep = arg;
    usec pause = MIN(MAX(50 * periodic_time_taken(&upkeep->counting), SECOND), MINUTE);

    store_counters(upkeep->setup.store)->next_count =
        upkeep->counting.began_at + (problem ? MIN(pause, 5 * SECOND) : pause);
    periodic_rest(&upkeep->counting, SECOND);
}

static void begin_pruning(void *arg)
{
    struct upkeep *upkeep = arg;

    if (upkeep->setup.departure->why == LEAVING_NOT)
        store_prune(upkeep->setup.store, upkeep->setup.query_link, &upkeep->prune, upkeep->setup.retention);
}

static void on_pruned(void *arg, const struct problem *problem)
{
    struct upkeep *upkeep = arg;
    usec taken = periodic_time_taken(&upkeep->pruning);

    periodic_rest(&upkeep->pruning,
                  upkeep->prune.more ? 8 * taken : MIN(MAX(problem ? 0 : 100 * taken, SECOND), MINUTE));
}

void upkeep_look_for_changes(struct upkeep *upkeep)
{
    periodic_hurry(&upkeep->looking);
}

struct upkeep *upkeep_new(const struct upkeep_setup *setup)
{
    struct upkeep *upkeep = memory_new(1, sizeof *upkeep);
    struct event_base *loop = store_loop(setup->store);

    upkeep->setup = *setup;
    upkeep->count = (struct transaction){ .done = on_counted, .arg = upkeep };
    upkeep->prune.transaction = (struct transaction){ .done = on_pruned, .arg = upkeep };
    periodic_init(&upkeep->looking, loop, begin_looking, upkeep);
    periodic_init(&upkeep->counting, loop, begin_counting, upkeep);
    periodic_init(&upkeep->pruning, loop, begin_pruning, upkeep);
    periodic_hurry(&upkeep->looking);
    periodic_hurry(&upkeep->counting);
    if (setup->retention < FOREVER)
        periodic_hurry(&upkeep->pruning);
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep)
{
    periodic_free(&upkeep->looking);
    periodic_free(&upkeep->counting);
    periodic_free(&upkeep->pruning);
    free(upkeep);
}
