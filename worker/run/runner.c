#include "run/runner.h"

#include <event2/event.h>
#include <stdlib.h>

#include "action/call.h"
#include "base/log.h"
#include "base/loop_priority.h"
#include "base/memory.h"
#include "run/admission.h"
#include "run/chores.h"
#include "run/private.h"
#include "run/queue.h"
#include "run/runs.h"
#include "run/watch.h"
#include "shm/workers.h"
#include "store/upkeep.h"

bool runner_has_room(const struct runner *runner, struct problem *problem)
{
    if (runner->closing)
        return problem_set(problem, 503, "stopping", "the worker is ending");
    if (store_load(runner->store) - watches_ending(runner->watches) + admission_waiting(runner->admission) <
        (size_t)runner->server->db_queue)
        return true;
    return problem_set(problem, 503, "overloaded", "%lld operations already wait for the store",
                       (long long)runner->server->db_queue);
}

static void count_outcome(struct lane_counters *counters, const struct task *task)
{
    switch (task->state) {
    case STATE_SUCCEEDED:
        counters->succeeded++;
        break;
    case STATE_FAILED:
        (*(span_is(span_of(task->error_code), "rejected") ? &counters->rejected : &counters->failed))++;
        break;
    case STATE_CANCELLED:
        counters->cancelled++;
        break;
    case STATE_UNKNOWN:
        counters->unknown++;
        break;
    case STATE_QUEUED:
    case STATE_RUNNING:
        break;
    }
}

void runner_report(struct runner *runner, const struct task *task)
{
    struct lane *lane = queue_lane(runner->queue, task->lane);

    if (state_is_terminal(task->state))
        log_info("TASK_FINAL", "id", task->id, "state", state_name(task->state), "request_id",
                 task->request_id ? task->request_id : "-", "tenant", task->tenant, "error",
                 task->error_code);
    else if (task->state == STATE_UNKNOWN)
        log_warn("TASK_UNKNOWN", "id", task->id, "request_id", task->request_id, "tenant", task->tenant,
                 "reason", task->reason, "needs_person", task->due_at ? "no" : "yes");
    if (lane != NULL && lane->number != LANE_NONE)
        count_outcome(counters_of_lane(runner->setup.segment, lane->number), task);
    if (task->due_at != 0)
        queue_expect(runner->queue, task);
    if (task->finished_at != 0 && task->draft.notify != NULL)
        chores_hurry(runner->chores, CHORE_POLL);
    watches_notice(runner->watches, task);
}

struct task_event runner_event(const struct runner *runner, enum event_type type, usec clock_offset)
{
    return (struct task_event){ .type = type,
                                .catalog = &runner->setup.settings->catalog,
                                .now = clock_monotonic() + clock_offset,
                                .leaving = runner->leaving,
                                .dice = (uint32_t)mrand48() };
}

static void on_bell(evutil_socket_t socket, short what, void *arg)
{
    struct runner *runner = arg;
    unsigned bells = wakeup_take(runner->setup.segment, runner->setup.seat);

    (void)socket, (void)what;
    if (bells & WAKEUP_SLOTS)
        admission_review(runner->admission);
    if (bells & WAKEUP_TASKS)
        chores_hurry(runner->chores, CHORE_SURVEY);
    if (bells & WAKEUP_LEASES)
        chores_hurry(runner->chores, CHORE_REAP);
}

static void before_commit(void *arg)
{
    admission_fill_commit(((struct runner *)arg)->admission);
}

static void after_commit(void *arg)
{
    struct runner *runner = arg;

    admission_close_commit(runner->admission);
    if (!runner->closing)
        runs_save_held(runner->runs);
}

struct runner *runner_new(const struct runner_setup *setup)
{
    struct runner *runner = memory_new(1, sizeof *runner);

    runner->setup = *setup;
    runner->server = &setup->settings->server;
    runner->counters = counters_of(setup->segment);
    runner->store = store_new(&(struct store_setup){ .loop = setup->loop,
                                                     .server = runner->server,
                                                     .url = setup->db_url,
                                                     .home = setup->home,
                                                     .lease = setup->lease,
                                                     .counters = runner->counters,
                                                     .before_commit = before_commit,
                                                     .after_commit = after_commit,
                                                     .arg = runner });
    srand48(setup->lease);
    runner->caller = caller_new(setup->loop);
    runner->queue = queue_new(runner);
    runner->admission = admission_new(runner);
    runner->runs = runs_new(runner);
    runner->watches = watches_new(runner);
    runner->chores = chores_new(runner);
    runner->bell = memory_require(event_new(setup->loop, wakeup_fd(setup->segment, setup->seat),
                                            EV_READ | EV_PERSIST, on_bell, runner));
    event_priority_set(runner->bell, URGENT);
    event_add(runner->bell, NULL);
    return runner;
}

void runner_leave(struct runner *runner, enum leaving why)
{
    runner->leaving = why;
    runner->grace_ends = clock_monotonic() + runner->server->grace;
    runs_wind_down(runner->runs);
    admission_review(runner->admission);
}

bool runner_drain(struct runner *runner)
{
    if (runner->leaving == LEAVING_FOR_STOP) {
        runs_wind_down(runner->runs);
        if (runs_count(runner->runs) == 0)
            watches_end_all(runner->watches);
    }
    return runs_count(runner->runs) == 0 && watches_count(runner->watches) == 0 &&
           admission_waiting(runner->admission) == 0 && store_load(runner->store) == 0 &&
           !(store_has_doubts(runner->store) && runner->store_in_reach);
}

void runner_free(struct runner *runner)
{
    runner->closing = true;
    event_free(runner->bell);
    admission_refuse_all(runner->admission);
    watches_end_all(runner->watches);
    store_free(runner->store);
    runs_free(runner->runs);
    chores_free(runner->chores);
    watches_free(runner->watches);
    admission_free(runner->admission);
    queue_free(runner->queue);
    caller_free(runner->caller);
    free(runner);
}
