#include "schedule/scheduler.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "schedule/endpoint_pool.h"
#include "schedule/event_pool.h"
#include "shm/slots.h"
#include "store/store.h"
#include "store/writer.h"

#define LONGEST_RUSH (2 * MILLISECOND)
#define LONGEST_GATHERING (2 * MILLISECOND)
#define PAUSE_AFTER_FAILURE (100 * MILLISECOND)

/* A plan takes time for each level that it weighs. Beyond this many, they take turns to be weighed. */
enum { LEVELS_IN_A_PLAN = 2048 };

/* So many submits in one commit show a crowd of callers, most of whom submit again as soon as they are
 * answered. */
enum { CROWD = 8 };

struct scheduler {
    struct scheduler_setup setup;
    struct grants grants;
    struct waiting_room room;
    struct levels levels;
    struct allotment allotment;
    divert_fn *divert;
    void *divert_arg;
    struct endpoint_pool endpoints;
    struct event_pool events;
    bool open, leaving, busy;
    size_t levels_passed; /* weighed since the last commit */
    usec committed_at;
    size_t queued, queued_last; /* inserts that take no slot: for the next commit, and in the last */
    size_t expected;            /* how many the next may get, if they are a crowd; else 0 */
    usec claims_from;           /* a store that has just failed is not asked again at once */

    struct event *fill, *urgent_fill, *lull, *alarm;
    usec alarm_at;
    usec rush_began; /* 0 unless urgent events have kept the loop to themselves since then */
};

static void on_lull(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    ((struct scheduler *)arg)->rush_began = 0;
}

/* Commits and calls could keep a worker busy for ever. One that waits its turn lets all else run. */
static bool may_rush(struct scheduler *scheduler)
{
    if (scheduler->rush_began == 0) {
        scheduler->rush_began = clock_monotonic();
        event_active(scheduler->lull, 0, 0);
    }
    return clock_monotonic() - scheduler->rush_began < LONGEST_RUSH;
}

/* It runs after whatever else of its priority is ready in this turn of the loop. It goes ahead of new
 * requests only while slots are short, since those that it lets in make the commit larger. */
static void fill_soon(struct scheduler *scheduler, enum loop_priority priority)
{
    event_active(priority == URGENT && scheduler->allotment.is_short && may_rush(scheduler)
                     ? scheduler->urgent_fill
                     : scheduler->fill,
                 0, 0);
}

static void wake_by(struct scheduler *scheduler, usec time)
{
    if (time < scheduler->alarm_at) {
        struct timeval delay = clock_timeval(time - clock_monotonic());

        scheduler->alarm_at = time;
        evtimer_add(scheduler->alarm, &delay);
    }
}

/* ---- carrying out the plan */

static struct opening opening_of(const struct lane *lane, const struct task_event *event)
{
    const struct target *target = lane->target;

    return target->kind->open ? target->kind->open(target->name, event) : (struct opening){ 0 };
}

static void admit(struct scheduler *scheduler, struct applicants *applicants, struct booking *booking,
                  const struct task_event *event)
{
    struct opening opening = opening_of(applicants->lane, event);

    applicants->served_at = clock_monotonic();
    for (unsigned left = applicants->want.granted; left > 0; left--) {
        struct applicant *applicant = TAILQ_FIRST(&applicants->waiting);
        struct write *write = &applicant->write;

        applicant->grant = booking_next(booking, applicants->lane);
        if (applicant->apart && !grant_take_free_slot(&applicant->grant)) {
            grant_end(&applicant->grant);
            continue;
        }
        applicants_next(&scheduler->room, applicants);
        write->insert.newcomers[0]->task->state = STATE_RUNNING;
        write->insert.opening =
            (struct opening){ .progress = string_copy(opening.progress), .doubtful = opening.doubtful };
        write->rides = !applicant->apart;
        (applicant->apart ? writer_send_apart : writer_add)(scheduler->setup.writer, write);
    }
    free(opening.progress);
}

static void start_granted(struct scheduler *scheduler, usec now)
{
    struct task_event event = store_event(scheduler->setup.store, EVENT_START);
    bool may_claim = !scheduler->leaving && now >= scheduler->claims_from;

    for (size_t i = 0; i < scheduler->allotment.count; i++) {
        struct candidate *candidate = &scheduler->allotment.candidates[i];

        if (candidate->want->granted > 0 && candidate->level != NULL) {
            candidate->level->booking = candidate->booking;
            writer_add(scheduler->setup.writer,
                       level_claim(candidate->level, opening_of(candidate->lane, &event)));
        } else if (candidate->want->granted > 0) {
            admit(scheduler, candidate->lane->applicants, &candidate->booking, &event);
        }
    }
    wake_by(scheduler, event_pool_fill(&scheduler->events, scheduler->setup.writer, may_claim, now));
    wake_by(scheduler, endpoint_pool_fill(&scheduler->endpoints, scheduler->setup.writer,
                                          may_claim ? &event : NULL, now));
}

static void gather_candidates(struct scheduler *scheduler, usec now)
{
    struct applicants *applicants;
    struct levels *levels = &scheduler->levels;
    struct level *level = TAILQ_FIRST(&levels->all);

    scheduler->allotment.count = 0;
    LIST_FOREACH (applicants, &scheduler->room.lanes, all)
        allotment_add(&scheduler->allotment,
                      (struct candidate){ .lane = applicants->lane, .want = applicants_want(applicants) });
    if (now < scheduler->claims_from)
        wake_by(scheduler, scheduler->claims_from);
    if (scheduler->leaving || now < scheduler->claims_from)
        return;
    for (size_t left = MIN(levels->count, LEVELS_IN_A_PLAN); left > 0; left--) {
        allotment_add(&scheduler->allotment,
                      (struct candidate){ .lane = level->lane, .want = &level->want, .level = level });
        level = TAILQ_NEXT(level, all);
        if (levels->count > LEVELS_IN_A_PLAN)
            levels_rotate(levels);
    }
}

/* What no commit will follow up: levels that the plan has not seen, and grants for writes that went apart. */
static bool has_unfinished_business(struct scheduler *scheduler)
{
    scheduler->levels_passed += LEVELS_IN_A_PLAN;
    if (scheduler->levels_passed < scheduler->levels.count)
        return true;
    scheduler->levels_passed = 0;
    return slots_demand(scheduler->setup.segment, scheduler->setup.worker)->is_committing;
}

/* Nothing can be written before the lease is. */
static void time_out_while_closed(struct scheduler *scheduler, usec now)
{
    waiting_room_time_out(&scheduler->room, now - scheduler->setup.server->db_timeout);
    writer_fail_overdue(scheduler->setup.writer);
    if (scheduler->room.count > 0 || writer_has_writes(scheduler->setup.writer))
        wake_by(scheduler, now + PAUSE_AFTER_FAILURE);
}

static void close_commit(struct scheduler *scheduler)
{
    grants_close_commit(&scheduler->grants);
    grants_close_commit(&scheduler->endpoints.grants);
    grants_close_commit(&scheduler->events.grants);
}

static void on_committed(void *arg, bool failed)
{
    struct scheduler *scheduler = arg;
    const struct server_settings *server = scheduler->setup.server;
    usec now = clock_monotonic();

    scheduler->busy = false;
    scheduler->committed_at = now;
    scheduler->expected = scheduler->queued_last < CROWD ? 0 : scheduler->queued_last + scheduler->queued;
    scheduler->levels_passed = 0;
    close_commit(scheduler);
    if (failed) {
        scheduler->claims_from = now + PAUSE_AFTER_FAILURE;
        waiting_room_time_out(&scheduler->room, now - server->db_timeout / 2);
    }
    fill_soon(scheduler, URGENT);
}

/* A commit costs the store as much as twenty of its tasks. So while calls are about to end, it waits until it
 * can take most of the daemon's tasks, or all of this worker's. With no slot at stake, it waits for most of a
 * crowd. */
static bool is_worth_waiting(const struct scheduler *scheduler, usec now)
{
    const struct grants *grants = &scheduler->grants;
    unsigned ready = grants->offered + grants->stalled;

    if (now >= scheduler->committed_at + LONGEST_GATHERING)
        return false;
    if (grants->quick > grants->stalled)
        return ready * 4 < 3 * scheduler->allotment.at_work;
    return scheduler->queued * 8 < 7 * scheduler->expected && ready == 0 && scheduler->room.count == 0 &&
           scheduler->levels.count == 0;
}

static void on_fill(evutil_socket_t socket, short what, void *arg)
{
    struct scheduler *scheduler = arg;
    const struct scheduler_setup *setup = &scheduler->setup;
    usec now = clock_monotonic();

    (void)socket, (void)what;
    if (!scheduler->open)
        time_out_while_closed(scheduler, now);
    if (scheduler->busy || !scheduler->open)
        return;
    if (is_worth_waiting(scheduler, now)) {
        wake_by(scheduler, scheduler->committed_at + LONGEST_GATHERING);
        return;
    }
    writer_fail_overdue(setup->writer);
    gather_candidates(scheduler, now);
    allotment_make(&scheduler->allotment, &scheduler->grants, (unsigned)setup->server->max_active, now);
    start_granted(scheduler, now);

    struct prospect prospect = { .slots_move = scheduler->allotment.slots_move,
                                 .admission_wait = setup->server->admission_wait,
                                 .db_timeout = setup->server->db_timeout };
    size_t waiting = scheduler->room.count;
    usec next_look = waiting_room_review(&scheduler->room, prospect, now);
    if (scheduler->room.count < waiting) /* others must not go on leaving room for them */
        fill_soon(scheduler, ORDINARY);
    wake_by(scheduler, MIN(next_look, scheduler->allotment.next_chance));

    scheduler->busy = writer_has_writes(setup->writer);
    if (scheduler->busy) {
        scheduler->queued_last = scheduler->queued;
        scheduler->queued = 0;
        writer_commit(setup->writer, on_committed, scheduler);
        return;
    }
    close_commit(scheduler);
    if (has_unfinished_business(scheduler))
        fill_soon(scheduler, ORDINARY);
}

static void on_alarm(evutil_socket_t socket, short what, void *arg)
{
    ((struct scheduler *)arg)->alarm_at = FOREVER;
    on_fill(socket, what, arg);
}

/* ---- what others ask */

void scheduler_write(struct scheduler *scheduler, struct write *write)
{
    writer_add(scheduler->setup.writer, write);
    scheduler->queued += write->type == WRITE_INSERT;
    fill_soon(scheduler, write->type == WRITE_FINISH || write->type == WRITE_SAVE ? URGENT : ORDINARY);
}

void scheduler_apply(struct scheduler *scheduler, struct lane *lane, struct applicant *applicant)
{
    waiting_room_add(&scheduler->room, lane, applicant);
    if (!scheduler->busy)
        fill_soon(scheduler, ORDINARY);
}

size_t scheduler_applicants(const struct scheduler *scheduler)
{
    return scheduler->room.count;
}

void scheduler_expect(struct scheduler *scheduler, const struct level_key *level, usec head, bool allowed)
{
    const struct kind *kind = kind_named(span_of(level->kind));
    struct lane *lane =
        kind != NULL && kind->needs_endpoints
            ? lane_table_find(scheduler->setup.lanes, level->tenant, level->kind, level->target)
            : NULL;

    if (lane != NULL && kind->target == TARGET_ENDPOINT)
        endpoint_pool_expect(&scheduler->endpoints, lane, level, head);
    else if (lane != NULL)
        levels_note(&scheduler->events.levels, lane, level, head);
    else if (scheduler->divert(scheduler->divert_arg, level, head) ||
             !levels_add(&scheduler->levels, level, head, allowed))
        return;
    scheduler_review(scheduler);
}

void scheduler_divert(struct scheduler *scheduler, divert_fn *divert, void *arg)
{
    scheduler->divert = divert;
    scheduler->divert_arg = arg;
}

bool scheduler_has_levels(const struct scheduler *scheduler)
{
    const struct level *level;

    TAILQ_FOREACH (level, &scheduler->levels.all, all)
        if (level->want.obstacle != OBSTACLE_TARGET)
            return true;
    return scheduler->events.levels.count > 0 || endpoint_pool_has_levels(&scheduler->endpoints);
}

void scheduler_review(struct scheduler *scheduler)
{
    if (!scheduler->busy)
        fill_soon(scheduler, URGENT);
}

static void on_lane_activated(void *arg)
{
    scheduler_review(arg);
}

static struct event *event_of(struct scheduler *scheduler, event_callback_fn callback,
                              enum loop_priority priority)
{
    struct event *event =
        memory_require(evtimer_new(store_loop(scheduler->setup.store), callback, scheduler));

    event_priority_set(event, (int)priority);
    return event;
}

struct scheduler *scheduler_new(const struct scheduler_setup *setup)
{
    struct scheduler *scheduler = memory_new(1, sizeof *scheduler);

    scheduler->setup = *setup;
    grants_init(&scheduler->grants, setup->segment, setup->worker, (unsigned)setup->server->max_active);
    event_pool_init(&scheduler->events, setup->segment, setup->worker);
    endpoint_pool_init(
        &scheduler->endpoints, setup->segment, setup->worker, (unsigned)setup->server->max_endpoint_calls,
        (struct endpoint_lanes_setup){ .store = setup->store,
                                       .link = setup->link,
                                       .catalog = store_event(setup->store, EVENT_START).catalog,
                                       .activated = on_lane_activated,
                                       .arg = scheduler,
                                       .closed = setup->closed,
                                       .closed_arg = setup->arg });
    scheduler->levels = (struct levels){ .lanes = setup->lanes, .grants = &scheduler->grants };
    TAILQ_INIT(&scheduler->levels.all);
    scheduler->fill = event_of(scheduler, on_fill, ORDINARY);
    scheduler->urgent_fill = event_of(scheduler, on_fill, URGENT);
    scheduler->lull = event_of(scheduler, on_lull, LULL);
    scheduler->alarm = event_of(scheduler, on_alarm, ORDINARY);
    scheduler->alarm_at = FOREVER;
    return scheduler;
}

void scheduler_open(struct scheduler *scheduler, start_fn *start, void *arg)
{
    scheduler->levels.start = scheduler->endpoints.levels.start = scheduler->events.levels.start = start;
    scheduler->levels.arg = scheduler->endpoints.levels.arg = scheduler->events.levels.arg = arg;
    scheduler->open = true;
    scheduler_review(scheduler);
}

void scheduler_leave(struct scheduler *scheduler)
{
    scheduler->leaving = true;
    scheduler_review(scheduler);
}

void scheduler_close(struct scheduler *scheduler)
{
    scheduler->open = false;
    waiting_room_time_out(&scheduler->room, FOREVER);
}

void scheduler_free(struct scheduler *scheduler)
{
    event_pool_free(&scheduler->events);
    endpoint_pool_free(&scheduler->endpoints);
    levels_clear(&scheduler->levels);
    allotment_free(&scheduler->allotment);
    event_free(scheduler->fill);
    event_free(scheduler->urgent_fill);
    event_free(scheduler->lull);
    event_free(scheduler->alarm);
    free(scheduler->grants.kept);
    free(scheduler);
}
