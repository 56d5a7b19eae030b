#include "run/poller.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "run/periodic.h"
#include "store/poll.h"
#include "task/job/job.h"

#define QUICK_PAUSE (10 * MILLISECOND)
#define WAKEFUL_PAUSE (50 * MILLISECOND)
#define RETRY_PAUSE (200 * MILLISECOND)
#define SLEEPY_PAUSE (500 * MILLISECOND)
#define SWEEP_PAUSE (10 * SECOND)

/* More notifications than this in a span would begin to slow the commits that send them. */
#define NOISE_SPAN (100 * MILLISECOND)
enum { NOISE = 30 };

struct poller {
    struct poller_setup setup;
    struct periodic polling, sweeping, dozing;
    struct poll poll;
    struct sweep sweep;
    bool starts_over, is_first, found, dozes;
    struct roster *roster;
    usec last_poll_took, listens_until;
    usec caught_up_at, looks_far_at; /* when nothing was left due; when a poll next has no `lookback` */
    usec lost, gained;               /* the clock's steps, as of the last poll */

    bool is_noisy;
    usec noise_since;
    unsigned noise;
};

static void on_level(void *arg, const struct level_key *level, usec head, bool allowed)
{
    struct poller *poller = arg;

    poller->found = true;
    scheduler_expect(poller->setup.scheduler, level, head, allowed);
}

/* A notification cannot say whether another daemon has the lane, so a poll has to. */
static void on_notified_level(void *arg, const struct level_key *level, usec head, bool allowed)
{
    struct poller *poller = arg;

    if (job_is_in_queue(level->kind, level->target) ||
        lane_table_find(poller->setup.lanes, level->tenant, level->kind, level->target) != NULL)
        scheduler_expect(poller->setup.scheduler, level, head, allowed);
    else
        periodic_hurry(&poller->polling);
}

static void on_notified(void *arg, const char *payload)
{
    struct poller *poller = arg;
    usec now = clock_monotonic();

    if (now - poller->noise_since > NOISE_SPAN) {
        poller->noise_since = now;
        poller->noise = 0;
    }
    poller->is_noisy |= ++poller->noise > NOISE;
    if (payload == NULL)
        poller->starts_over = true;
    if (payload == NULL || !notification_read(payload, on_notified_level, poller) || poller->is_noisy)
        periodic_hurry(&poller->polling);
}

static void on_news(void *arg, const char *news)
{
    struct poller *poller = arg;

    if (*news == '\0')
        flows_expect(poller->setup.flows, (struct flow_work){ 0 });
    else if (!notification_read(news, on_notified_level, poller))
        periodic_hurry(&poller->polling);
}

/* Another worker may already have shared later news, unless the store has changed and counts anew. */
static void take_roster(struct poller *poller, struct roster *roster)
{
    struct lane_table *lanes = poller->setup.lanes;
    size_t count;
    struct target *targets = lane_table_targets(lanes, &count);
    bool *paused = memory_new(count, sizeof *paused);

    for (size_t i = 0; i < roster->paused_names.count; i++) {
        struct target *target =
            lane_table_target(lanes, roster->paused_kinds.items[i], roster->paused_names.items[i]);

        if (target != NULL)
            paused[target - targets] = true;
    }
    segment_lock(poller->setup.segment);
    for (size_t i = 0; i < count; i++) {
        if (poller->is_first || targets[i].shared->roster_version <= poller->poll.roster_version) {
            targets[i].shared->paused = paused[i];
            targets[i].shared->roster_version = poller->poll.roster_version;
        }
    }
    segment_unlock(poller->setup.segment);
    free(paused);
    roster_free(poller->roster);
    poller->roster = roster;
    scheduler_review(poller->setup.scheduler);
}

static bool is_newest_worker(const struct poller *poller)
{
    struct worker_view workers[WORKERS_MAX];
    int64_t newest, own = store_mark(poller->setup.store)->lease;

    for (size_t left = worker_entries_list(poller->setup.segment, workers, &newest); left > 0; left--)
        if (workers[left - 1].lease > own)
            return false;
    return true;
}

static void begin_poll(void *arg)
{
    struct poller *poller = arg;
    struct poll *poll = &poller->poll;
    const struct steady *clock = store_clock(poller->setup.store);

    if (poller->starts_over) {
        free(poll->snapshot);
        poll->snapshot = NULL;
        poll->roster_version = 0;
    }
    poller->is_first = poll->snapshot == NULL;
    if (clock->lost > poller->lost && !poller->is_first)
        poll->was_wall = steady_wall(clock, clock->stepped_at) + clock->lost - poller->lost;
    if (clock->gained > poller->gained) /* what it stepped over lies behind the `lookback` */
        poller->looks_far_at = 0;
    poller->lost = clock->lost;
    poller->gained = clock->gained;
    poll->lookback =
        poller->is_first || poll->was_wall != 0 || poller->polling.began_at >= poller->looks_far_at
            ? 0
            : poller->polling.began_at - poller->caught_up_at + SECOND;
    poller->starts_over = poller->found = false;
    poll->listens = poller->setup.departure->why == LEAVING_NOT &&
                    (poller->polling.began_at < poller->listens_until || is_newest_worker(poller));
    poll->sleeps = !poller->is_noisy;
    store_poll(poller->setup.store, poller->setup.poll_link, poll);
}

static usec pause_after_poll(struct poller *poller)
{
    const struct poll *poll = &poller->poll;
    usec taken = periodic_time_taken(&poller->polling), usual = MIN(taken, poller->last_poll_took);
    usec pause = poller->found ? QUICK_PAUSE : WAKEFUL_PAUSE;

    poller->last_poll_took = taken;
    if (!poll->listens)
        pause = poller->dozes ? SLEEPY_PAUSE : WAKEFUL_PAUSE;
    else if (poll->notified)
        pause = SLEEPY_PAUSE;

    /* Slow polls must not take the store's time from other work. One slow poll is only a busy moment. */
    pause = MIN(MAX(pause, 10 * usual), SLEEPY_PAUSE);
    return poll->listens || poll->was_wall != 0 ? MIN(pause, MAX(poll->wait, MILLISECOND)) : pause;
}

/* Only a late commit or a step of the clock can put a task behind the `lookback`. Looking for those may take
 * a hundredth of the time. */
static void note_caught_up(struct poller *poller)
{
    poller->poll.was_wall = 0;
    poller->caught_up_at = poller->polling.began_at;
    if (poller->poll.lookback == 0)
        poller->looks_far_at =
            poller->caught_up_at + MIN(100 * periodic_time_taken(&poller->polling), SWEEP_PAUSE);
}

static void on_polled(void *arg, const struct problem *problem)
{
    struct poller *poller = arg;

    if (problem != NULL) {
        poller->polling.hurried = false;
        periodic_rest(&poller->polling, RETRY_PAUSE);
        return;
    }
    if (poller->poll.roster != NULL)
        take_roster(poller, poller->poll.roster);
    if (poller->is_first) { /* later polls find only what comes after this one */
        periodic_hurry(&poller->sweeping);
        worker_entry_set_ready(poller->setup.segment, poller->setup.worker);
    }
    flows_expect(poller->setup.flows, poller->poll.flow_work);
    poller->found |= poller->poll.flow_work.wait <= 0;
    if (poller->poll.wait > 0)
        note_caught_up(poller);
    if (!poller->found && !poller->poll.sleeps)
        poller->is_noisy = false;
    if (store_clock(poller->setup.store)->lost > poller->lost)
        periodic_hurry(&poller->polling);
    poller->dozes = !poller->poll.listens && !scheduler_has_levels(poller->setup.scheduler);
    if (poller->dozes)
        periodic_rest(&poller->dozing, QUICK_PAUSE);
    periodic_rest(&poller->polling, pause_after_poll(poller));
}

/* A worker that has queued a task itself will claim it, and must first learn who else waits for a turn. */
static void on_doze(void *arg)
{
    struct poller *poller = arg;

    if (poller->dozes && scheduler_has_levels(poller->setup.scheduler))
        periodic_hurry(&poller->polling);
    else if (poller->dozes)
        periodic_rest(&poller->dozing, WAKEFUL_PAUSE);
}

static void begin_sweep(void *arg)
{
    struct poller *poller = arg;

    store_sweep(poller->setup.store, poller->setup.query_link, &poller->sweep);
}

static void on_swept(void *arg, const struct problem *problem)
{
    struct poller *poller = arg;
    usec taken = periodic_time_taken(&poller->sweeping);

    periodic_rest(&poller->sweeping, problem ? RETRY_PAUSE : MIN(MAX(200 * taken, SWEEP_PAUSE), 10 * MINUTE));
}

bool poller_knows_tenant(const struct poller *poller, const char *name)
{
    return poller->roster != NULL && words_have(&poller->roster->tenants, span_of(name));
}

bool poller_leads(const struct poller *poller)
{
    return poller->setup.departure->why == LEAVING_NOT && is_newest_worker(poller);
}

void poller_listen_until(struct poller *poller, usec time)
{
    poller->listens_until = MAX(poller->listens_until, time);
    if (!poller->poll.listens && poller->poll.snapshot != NULL)
        periodic_hurry(&poller->polling);
}

void poller_hurry(struct poller *poller)
{
    periodic_hurry(&poller->polling);
}

void poller_start_over(struct poller *poller)
{
    poller->starts_over = true;
    periodic_hurry(&poller->polling);
}

struct poller *poller_new(const struct poller_setup *setup)
{
    struct poller *poller = memory_new(1, sizeof *poller);

    poller->setup = *setup;
    poller->poll = (struct poll){ .transaction = { on_polled, poller }, .arrived = on_level };
    poller->sweep = (struct sweep){ .transaction = { on_swept, poller }, .found = on_level };
    periodic_init(&poller->polling, store_loop(setup->store), begin_poll, poller);
    periodic_init(&poller->sweeping, store_loop(setup->store), begin_sweep, poller);
    periodic_init(&poller->dozing, store_loop(setup->store), on_doze, poller);
    link_on_notify(setup->poll_link, on_notified, poller);
    store_on_news(setup->store, on_news, poller);
    return poller;
}

void poller_free(struct poller *poller)
{
    periodic_free(&poller->polling);
    periodic_free(&poller->sweeping);
    periodic_free(&poller->dozing);
    roster_free(poller->roster);
    free(poller->poll.snapshot);
    free(poller);
}
