#include "run/renewer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "run/periodic.h"
#include "store/writer.h"

#define LOCK_TIMEOUT (200 * MILLISECOND)
#define SHORT_PAUSE (200 * MILLISECOND)

/* A start does not wait for longer than this while a store is checked or its tasks are held. */
#define STARTUP_PATIENCE (15 * SECOND)

/* Whoever looks for Running tasks reads all the commits since the last renewal. */
enum { MANY_COMMITS = 64 };

struct renewer {
    struct renewer_setup setup;
    struct link *link;
    struct periodic renewing;
    struct renewal renewal;
    struct transaction holding;
    usec began_at, renewed_at; /* the second is 0 before the first renewal */
    int64_t last_oldest_open;
    int32_t rewinds;
    bool has_tried, in_touch, ends, has_ended;
};

static void begin_renewal(void *arg)
{
    struct renewer *renewer = arg;
    struct renewal *renewal = &renewer->renewal;
    struct numbers held = { 0 };

    runs_list_commits(renewer->setup.runs, &held);
    renewer->last_oldest_open = renewal->oldest_open;
    renewal->number++;
    renewal->oldest_open = writer_oldest_open(renewer->setup.writer);
    renewal->logged = writer_logged(renewer->setup.writer);
    renewal->held = &held;
    renewal->unanswered = writer_unanswered(renewer->setup.writer);
    renewal->ending = renewer->ends;
    store_renew(renewer->setup.store, renewer->link, renewal);
    free(held.items);
}

static void on_settled(void *arg, int64_t commit, const struct task *unreported)
{
    struct renewer *renewer = arg;

    writer_settled(renewer->setup.writer, commit);
    if (unreported != NULL)
        report_task(renewer->setup.reporter, unreported);
    poller_hurry(renewer->setup.poller);
}

static void on_lease_seen(void *arg, const struct lease_view *lease)
{
    struct renewer *renewer = arg;

    if (renewer->renewal.renewed && !renewer->ends) /* a takeover would be a commit after the lease's end */
        recovery_see(renewer->setup.recovery, lease);
}

static void note_touch(struct renewer *renewer, bool in_touch, const char *cause)
{
    if (renewer->has_tried && in_touch == renewer->in_touch)
        return;
    if (!in_touch)
        log_warn("STORE_LOST", "error", cause);
    else if (renewer->has_tried)
        log_info("STORE_BACK");
    if (in_touch)
        poller_start_over(renewer->setup.poller);
    renewer->in_touch = in_touch;
}

static usec usual_pause(const struct renewer *renewer)
{
    return MIN(renewer->setup.lease / 5, SECOND);
}

static void note_renewal(struct renewer *renewer)
{
    const struct renewer_setup *setup = &renewer->setup;
    usec now = clock_monotonic();
    int32_t rewinds = store_mark(setup->store)->rewinds;

    note_touch(renewer, true, NULL);
    recovery_judge(setup->recovery, renewer->renewing.began_at,
                   now - renewer->renewed_at - usual_pause(renewer));
    if (rewinds != renewer->rewinds)
        poller_start_over(setup->poller);
    renewer->renewal.registers = rewinds != renewer->rewinds && !renewer->renewal.registers;
    renewer->rewinds = rewinds;
    renewer->renewed_at = now;
}

static void rest(struct renewer *renewer, bool renewed)
{
    const struct renewer_setup *setup = &renewer->setup;
    bool has_more = !renewed || writer_unanswered(setup->writer)->count > 0 ||
                    renewer->renewal.oldest_open - renewer->last_oldest_open > MANY_COMMITS;

    if (!renewer->has_tried)
        scheduler_open(setup->scheduler, run_begin, setup->runs);
    renewer->has_tried = true;
    renewer->has_ended = renewer->renewal.ending;
    if (!renewer->has_ended)
        periodic_rest(&renewer->renewing, MIN(usual_pause(renewer), has_more ? SHORT_PAUSE : FOREVER));
}

static void on_held(void *arg, const struct problem *problem)
{
    struct renewer *renewer = arg;

    if (renewer->setup.departure->closing)
        return;
    if (problem != NULL) {
        note_touch(renewer, false, problem->detail);
        rest(renewer, false);
    } else {
        periodic_rest(&renewer->renewing, 0);
    }
}

static void on_renewed(void *arg, const struct problem *problem)
{
    struct renewer *renewer = arg;
    const struct renewal *renewal = &renewer->renewal;

    if (renewer->setup.departure->closing)
        return;
    if (problem == NULL && renewal->trust == TRUST_REWOUND) {
        if (renewal->registers)
            store_hold_restored(renewer->setup.store, renewer->link, &renewer->holding);
        else /* first, since the store may have forgotten which targets are doubtful */
            periodic_rest(&renewer->renewing, 0);
        renewer->renewal.registers = true;
        return;
    }
    if (problem == NULL && renewal->renewed)
        note_renewal(renewer);
    else if (problem == NULL)
        note_touch(renewer, false,
                   "the store is on a new timeline, and waits for proof that it lost nothing");
    else if (renewal->transaction.query.fate != FATE_BLOCKED)
        note_touch(renewer, false, problem->detail);
    else if (!renewer->has_tried) { /* another worker is registering the same settings */
        periodic_rest(&renewer->renewing, 0);
        return;
    }
    rest(renewer, problem == NULL && renewal->renewed);
}

void renewer_hurry(struct renewer *renewer)
{
    periodic_hurry(&renewer->renewing);
}

bool renewer_is_in_touch(const struct renewer *renewer)
{
    return renewer->in_touch &&
           clock_monotonic() - renewer->renewed_at < MAX(renewer->setup.lease, 2 * SECOND);
}

bool renewer_is_checking_for_long(const struct renewer *renewer)
{
    return renewer->renewal.trust != TRUST_WHOLE && clock_monotonic() - renewer->began_at > STARTUP_PATIENCE;
}

bool renewer_end(struct renewer *renewer)
{
    if (writer_unanswered(renewer->setup.writer)->count == 0 && !renewer->ends) {
        renewer->ends = true;
        periodic_hurry(&renewer->renewing);
    }
    return renewer->has_ended || !renewer_is_in_touch(renewer);
}

struct renewer *renewer_new(const struct renewer_setup *setup)
{
    struct renewer *renewer = memory_new(1, sizeof *renewer);

    renewer->setup = *setup;
    renewer->began_at = clock_monotonic();
    renewer->link =
        store_link(setup->store, (struct link_role){ "taskwell lease", LOCK_TIMEOUT, URGENT, GUARD_NOTHING });
    renewer->renewal = (struct renewal){ .transaction = { on_renewed, renewer },
                                         .instance = setup->instance,
                                         .duration = setup->lease,
                                         .registers = true,
                                         .settled = on_settled,
                                         .lease_seen = on_lease_seen };
    renewer->holding = (struct transaction){ .done = on_held, .arg = renewer };
    periodic_init(&renewer->renewing, store_loop(setup->store), begin_renewal, renewer);
    periodic_hurry(&renewer->renewing);
    return renewer;
}

void renewer_free(struct renewer *renewer)
{
    link_free(renewer->link);
    periodic_free(&renewer->renewing);
    free(renewer);
}
