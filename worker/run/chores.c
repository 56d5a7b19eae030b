#include "run/chores.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "run/private.h"
#include "run/queue.h"
#include "run/runs.h"
#include "shm/workers.h"
#include "store/upkeep.h"

#define POLL_PAUSE (50 * MILLISECOND)
#define SURVEY_PAUSE (250 * MILLISECOND)
#define RETRY_PAUSE (200 * MILLISECOND)

struct chore {
    struct chores *all;
    struct job job;
    struct event *timer;
    usec began_at;
    bool busy, hurried;
};

struct chores {
    struct runner *runner;
    struct chore of[CHORES];
    usec renewed_at; /* 0 before the first renewal */
    usec last_poll_took;
    usec in_touch_since; /* renewals have come without a gap since then */
    bool reach_is_known; /* so that a store that was never in reach is logged too */
};

static usec time_taken(const struct chore *chore)
{
    return clock_monotonic() - chore->began_at;
}

static void rest(struct chore *chore, usec pause)
{
    struct timeval delay = clock_timeval(chore->hurried ? 0 : pause);

    chore->busy = chore->hurried = false;
    evtimer_add(chore->timer, &delay);
}

void chores_hurry(struct chores *chores, enum chore_name name)
{
    struct chore *chore = &chores->of[name];

    if (chore->busy)
        chore->hurried = true;
    else
        event_active(chore->timer, EV_TIMEOUT, 0);
}

static void note_reach(struct chore *chore, const struct problem *problem)
{
    struct chores *chores = chore->all;
    struct runner *runner = chores->runner;
    bool in_reach = problem == NULL || chore->job.query.fate == FATE_BLOCKED;

    if ((chores->reach_is_known && in_reach == runner->store_in_reach) || runner->closing)
        return;
    chores->reach_is_known = true;
    runner->store_in_reach = in_reach;
    if (!in_reach)
        log_warn("STORE_LOST", "error", problem->detail);
    else if (chores->renewed_at != 0)
        log_info("STORE_BACK");
}

/* ---- the lease */

static void renew(struct chore *chore)
{
    struct runner *runner = chore->all->runner;
    char *tickets = runs_tickets(runner->runs);
    char *lanes = chore->all->renewed_at == 0 ? queue_lane_names(runner->queue) : NULL;

    store_renew(runner->store, &chore->job, tickets, lanes);
    free(tickets);
    free(lanes);
}

/* After a gap, others may be as late with their leases as this worker is. */
static bool had_gap(const struct chores *chores)
{
    return chores->renewed_at == 0 ||
           clock_monotonic() - chores->renewed_at > chores->runner->server->lease / 2;
}

static void on_renewed(struct job *job, const struct problem *problem)
{
    struct chore *chore = job->arg;
    struct chores *chores = chore->all;
    struct runner *runner = chores->runner;
    usec pause = MIN(runner->server->lease / 5, SECOND);

    note_reach(chore, problem);
    if (problem == NULL) {
        if (had_gap(chores))
            chores->in_touch_since = clock_monotonic();
        chores->renewed_at = clock_monotonic();
        worker_entry_set_ready(runner->setup.segment, runner->setup.seat);
    }
    rest(chore, problem != NULL || job->again ? MIN(pause, RETRY_PAUSE) : pause);
}

/* ---- recovery */

static void reap(struct chore *chore)
{
    struct chores *chores = chore->all;
    struct runner *runner = chores->runner;
    struct worker_view seats[WORKERS_MAX];
    struct buffer alive = { 0 };
    int64_t newest;
    size_t count = worker_entries_list(runner->setup.segment, seats, &newest);
    bool in_touch = !had_gap(chores) && chores->renewed_at - chores->in_touch_since >= runner->server->lease;

    for (size_t i = 0; i < count; i++)
        buffer_printf(&alive, "%s%lld", i > 0 ? "," : "", (long long)seats[i].lease);
    store_reap(runner->store, &chore->job, newest, buffer_span(&alive).at, in_touch);
    buffer_free(&alive);
}

static void on_reaped(struct job *job, const struct problem *problem)
{
    struct chore *chore = job->arg;

    if (job->count > 0) {
        log_warn("TAKEOVER", "tasks", LOG_NUMBER(job->count));
        chore->all->runner->counters->takeovers += job->count;
        chores_hurry(chore->all, CHORE_POLL);
    }
    rest(chore, problem != NULL || job->again ? RETRY_PAUSE : SECOND / 2);
}

/* ---- others' changes */

static void on_due_lane(void *arg, const char *lane, struct place head, bool served)
{
    queue_found_due(((struct chore *)arg)->all->runner->queue, lane, head, served);
}

static void poll_queue(struct chore *chore)
{
    chore->job.due_lane = on_due_lane;
    store_poll(chore->all->runner->store, &chore->job);
}

static void on_polled(struct job *job, const struct problem *problem)
{
    struct chore *chore = job->arg;
    usec taken = time_taken(chore), usual = MIN(taken, chore->all->last_poll_took);

    /* Polls are slow for as long as an old snapshot keeps dead rows in the queue, and must not take the
     * store's time from other work. One slow poll is only a busy moment. */
    chore->all->last_poll_took = taken;
    note_reach(chore, problem);
    rest(chore, problem ? RETRY_PAUSE : MIN(MAX(25 * usual, POLL_PAUSE), 2 * SECOND));
}

static void on_row_changed(void *arg, const struct task *row)
{
    runs_notice(((struct chore *)arg)->all->runner->runs, row);
}

static void on_surveyed(void *arg)
{
    rest(arg, SURVEY_PAUSE);
}

static void survey_runs(struct chore *chore)
{
    struct runner *runner = chore->all->runner;
    struct survey *survey = survey_new((struct survey_callbacks){ on_row_changed, on_surveyed, chore });

    runs_survey(runner->runs, survey);
    if (!store_survey(runner->store, survey))
        rest(chore, SURVEY_PAUSE);
}

/* ---- housekeeping, which takes a small share of the store's time however large the table is */

static void take_census(struct chore *chore)
{
    struct runner *runner = chore->all->runner;
    long long due = runner->counters->next_census;

    if (due <= chore->began_at &&
        atomic_compare_exchange_strong(&runner->counters->next_census, &due,
                                       chore->began_at + runner->server->db_timeout))
        store_census(runner->store, &chore->job);
    else
        rest(chore, SECOND);
}

static void on_census(struct job *job, const struct problem *problem)
{
    struct chore *chore = job->arg;
    usec pause = MIN(MAX(50 * time_taken(chore), SECOND), MINUTE);

    chore->all->runner->counters->next_census = chore->began_at + (problem ? MIN(pause, 5 * SECOND) : pause);
    rest(chore, SECOND);
}

static void prune(struct chore *chore)
{
    struct runner *runner = chore->all->runner;

    if (runner->server->retention < FOREVER && !runner->leaving)
        store_prune(runner->store, &chore->job);
}

static void on_pruned(struct job *job, const struct problem *problem)
{
    struct chore *chore = job->arg;
    usec taken = time_taken(chore);

    (void)problem;
    rest(chore, job->again ? 8 * taken : MIN(MAX(100 * taken, SECOND), MINUTE));
}

static const struct {
    void (*begin)(struct chore *chore);
    void (*done)(struct job *job, const struct problem *problem);
} duties[CHORES] = {
    [CHORE_RENEW] = { renew, on_renewed },       [CHORE_REAP] = { reap, on_reaped },
    [CHORE_POLL] = { poll_queue, on_polled },    [CHORE_SURVEY] = { survey_runs, NULL },
    [CHORE_CENSUS] = { take_census, on_census }, [CHORE_PRUNE] = { prune, on_pruned },
};

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    struct chore *chore = arg;

    (void)socket, (void)what;
    evtimer_del(chore->timer);
    chore->busy = true;
    chore->began_at = clock_monotonic();
    duties[chore - chore->all->of].begin(chore);
}

struct chores *chores_new(struct runner *runner)
{
    struct chores *chores = memory_new(1, sizeof *chores);

    chores->runner = runner;
    for (enum chore_name name = 0; name < CHORES; name++) {
        struct chore *chore = &chores->of[name];
        chore->all = chores;
        chore->job.done = duties[name].done;
        chore->job.arg = chore;
        chore->timer = memory_require(evtimer_new(runner->setup.loop, on_timer, chore));
        chores_hurry(chores, name);
    }
    return chores;
}

void chores_free(struct chores *chores)
{
    for (enum chore_name name = 0; name < CHORES; name++)
        event_free(chores->of[name].timer);
    free(chores);
}
