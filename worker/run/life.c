#include "run/life.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "run/admission.h"
#include "run/private.h"
#include "run/run.h"
#include "task/kind.h"
#include "task/permit.h"

#define RETRY_PAUSE (100 * MILLISECOND)

static void decide(struct run *run, enum event_type type, const struct observation *seen);

/* ---- what a run holds */

static void leave_lane(struct run *run)
{
    if (run->in_lane)
        lane_leave(run->act.lane);
    run->in_lane = false;
}

static void give_up_slot(struct run *run)
{
    if (run->slot != SLOT_NONE)
        admission_release(run->runner->admission, run->slot);
    run->slot = SLOT_NONE;
}

void run_end(struct run *run)
{
    LIST_REMOVE(run, all);
    run->runner->runs->count--;
    act_free(&run->act);
    leave_lane(run);
    give_up_slot(run);
    if (run->pause != NULL)
        event_free(run->pause);
    step_free(&run->step);
    task_free(run->task);
    free(run->announced_id);
    free(run->announcement);
    free(run);
}

static void on_pause_over(evutil_socket_t socket, short what, void *arg)
{
    struct run *run = arg;

    (void)socket, (void)what;
    run->after_pause(run);
}

static void try_again(struct run *run, void (*attempt)(struct run *run))
{
    struct timeval delay = clock_timeval(RETRY_PAUSE);

    if (run->pause == NULL)
        run->pause = memory_require(evtimer_new(run->runner->setup.loop, on_pause_over, run));
    run->after_pause = attempt;
    evtimer_add(run->pause, &delay);
}

static void read_row(struct run *run, const char *id,
                     void (*done)(struct read *, struct task *, const struct problem *))
{
    run->read = (struct read){ .tenant = run->task->tenant, .id = id, .done = done, .arg = run };
    store_read(run->runner->store, &run->read);
}

/* ---- acting */

bool run_outlasts_grace(const struct run *run, usec began_at)
{
    const struct runner *runner = run->runner;
    const struct action *action = &run->step.action;

    if (action->type == ACTION_TIMER)
        return began_at + action->duration > runner->grace_ends;
    return runner->leaving == LEAVING_FOR_STOP && clock_monotonic() >= runner->grace_ends;
}

static void act(struct run *run, bool newly_cancelled)
{
    const struct action *action = &run->step.action;
    const struct runner *runner = run->runner;

    if (newly_cancelled ||
        (runner->leaving && (action->type != ACTION_TIMER || run_outlasts_grace(run, clock_monotonic()))))
        decide(run, EVENT_OBSERVED, &(struct observation){ .ending = ENDING_WITHHELD });
    else
        act_start(&run->act, action, run->task, run->intended_at);
}

static void on_observed(void *arg, const struct observation *seen)
{
    struct run *run = arg;

    if (run->lost)
        run_end(run);
    else
        decide(run, EVENT_OBSERVED, seen);
}

/* ---- committing */

static void go_on(struct run *run)
{
    if (run->task->state == STATE_RUNNING) {
        act(run, run->task->cancel_requested && !run->knew_of_cancel);
        return;
    }
    runner_report(run->runner, run->task);
    run_end(run);
}

void run_note_refusal(const struct run *run)
{
    log_info("STEP_REFUSED", "id", run->task->id, "tenant", run->task->tenant, "note",
             "the task was cancelled or taken over");
}

static bool shows_step(const struct task *row, const struct run *run)
{
    enum state wanted = step_state(&run->step);

    return row->created_at == run->task->created_at && row->fence == run->task->fence + 1 &&
           row->state == (wanted == STATE_QUEUED && row->cancel_requested ? STATE_CANCELLED : wanted);
}

/* The save was refused, but perhaps only because its own earlier try had landed. */
static void on_reread(struct read *read, struct task *row, const struct problem *problem)
{
    struct run *run = read->arg;
    struct task *task = run->task;

    if (problem != NULL) {
        try_again(run, run_save);
    } else if (row != NULL && shows_step(row, run)) {
        row->draft.payload = run->announcement ? span_of(run->announcement) : row->draft.payload;
        run->task = row;
        go_on(run);
        task_free(task);
    } else {
        task_free(row);
        run_note_refusal(run);
        run_end(run);
    }
}

static void on_saved(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct run *run = write->arg;
    bool gives_up_slot = run->step.type != STEP_ACT && run->slot != SLOT_NONE;

    (void)problem;
    if (outcome != WRITE_COMMITTED) {
        if (gives_up_slot)
            admission_withdraw(run->runner->admission, run->offer);
        run->may_have_landed |= outcome == WRITE_IN_DOUBT;
        try_again(run, run_save);
        return;
    }
    if (gives_up_slot)
        give_up_slot(run);
    if (write->save.saved) {
        go_on(run);
    } else if (run->may_have_landed) {
        read_row(run, run->task->id, on_reread);
    } else {
        run_note_refusal(run);
        run_end(run);
    }
}

void run_save(struct run *run)
{
    if (run->step.type != STEP_ACT && run->slot != SLOT_NONE)
        run->offer = admission_offer(run->runner->admission);
    run->save = (struct write){
        .type = WRITE_SAVE, .save = { .task = run->task, .step = &run->step }, .done = on_saved, .arg = run
    };
    store_write(run->runner->store, &run->save);
}

static void commit(struct run *run)
{
    if (run->step.type != STEP_ACT)
        leave_lane(run);
    run->may_have_landed = false;
    run->knew_of_cancel = run->task->cancel_requested;
    run->intended_at = clock_monotonic();
    if (run->step.type != STEP_ACT && run->act.calls > 0 &&
        admission_has_enough_offers(run->runner->admission))
        STAILQ_INSERT_TAIL(&run->runner->runs->held, run, next_held);
    else
        run_save(run);
}

/* ---- deciding */

static bool must_commit_first(const struct task *task, const struct step *step, enum event_type answered)
{
    if (step->doubtful && !task->doubtful)
        return true;
    return answered != EVENT_START && step->progress != NULL &&
           !span_is(span_of(task->progress), step->progress);
}

static void decide(struct run *run, enum event_type type, const struct observation *seen)
{
    struct task *task = run->task;
    struct task_event event = runner_event(run->runner, type, run->clock_offset);

    if (seen != NULL)
        event.seen = *seen;
    step_free(&run->step);
    run->step = task->draft.kind->decide(task, &event);
    if (run->step.type != STEP_ACT || must_commit_first(task, &run->step, type)) {
        commit(run);
        return;
    }
    if (run->step.progress != NULL) {
        free(task->progress);
        task->progress = run->step.progress;
        run->step.progress = NULL;
    }
    if (type != EVENT_START)
        run->intended_at = clock_monotonic();
    act(run, false);
}

/* ---- beginning */

static void start(struct run *run)
{
    decide(run, run->task->starts == 1 ? EVENT_START : EVENT_RESUMED, NULL);
}

static void fail(struct run *run, const char *code, const char *message)
{
    struct buffer text = { 0 };

    utf8_add_repaired(&text, span_of(message));
    run->step = step_fail(code, buffer_take(&text));
    commit(run);
}

static void read_announced(struct run *run);

static void on_announced_read(struct read *read, struct task *announced, const struct problem *problem)
{
    struct run *run = read->arg;
    struct buffer payload = { 0 };

    if (problem != NULL) {
        try_again(run, read_announced);
        return;
    }
    if (announced == NULL || !state_is_terminal(announced->state)) {
        fail(run, "undelivered", "the task that it announces is no longer stored");
    } else {
        task_write(&payload, announced, TASK_WITHOUT_PAYLOAD);
        run->announcement = buffer_take(&payload);
        run->task->draft.payload = span_of(run->announcement);
        start(run);
    }
    task_free(announced);
}

static void read_announced(struct run *run)
{
    read_row(run, run->announced_id, on_announced_read);
}

/* A draft from SQL, which has no request id, is checked only now. */
static bool is_sound(struct run *run, struct problem *problem)
{
    struct task *task = run->task;

    if (!task->valid)
        return task_read_draft(task, problem);
    return task->request_id != NULL || task->starts > 1 ||
           permit_task(&run->runner->setup.settings->catalog, task, problem);
}

void run_begin(struct runs *runs, struct task *task, const struct lane *lane, int slot, usec asked_at)
{
    struct run *run = memory_new(1, sizeof *run);
    struct runner *runner = runs->runner;
    const char *suffix = strstr(task->id, "~notify");
    usec earliest_offset = task->started_at - clock_monotonic();
    struct problem problem;

    run->runner = runner;
    run->task = task;
    run->slot = slot;
    run->in_lane = true;
    run->intended_at = asked_at;
    run->clock_offset = store_clock_offset(runner->store);
    if (run->clock_offset < earliest_offset)
        run->clock_offset = earliest_offset;
    run->act = (struct act){ .runner = runner, .lane = lane, .observed = on_observed, .arg = run };
    LIST_INSERT_HEAD(&runs->all, run, all);
    runs->count++;
    slots_label(runner->setup.segment, slot, task->tenant, task->id);

    if (!is_sound(run, &problem)) {
        fail(run, "invalid_task", problem.detail);
    } else if (suffix != NULL) {
        run->announced_id = span_copy((struct span){ task->id, (size_t)(suffix - task->id) });
        read_announced(run);
    } else {
        start(run);
    }
}
