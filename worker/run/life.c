#include "run/life.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "store/read.h"
#include "task/permit.h"

#define RETRY_PAUSE (100 * MILLISECOND)

struct run {
    struct runs *runs;
    struct task *task;
    struct grant grant;
    struct opening opening;
    int64_t commit;   /* that took it */
    bool lost;        /* the task has changed hands; only the end of the action is awaited */
    usec intended_at; /* monotonic: when the commit of the present step was first asked for */

    struct step step;
    struct act act;
    struct write save;
    bool may_have_landed; /* an earlier try to save this step was never answered */
    bool knew_of_cancel;  /* when it decided on this step */

    struct read read;

    struct event *pause;
    void (*after_pause)(struct run *run);
    LIST_ENTRY(run) all;
};

struct runs {
    struct runs_setup setup;
    struct tokens *tokens;
    LIST_HEAD(, run) all;
    size_t count;
};

static void decide(struct run *run, enum event_type type, const struct observation *seen);
static void save(struct run *run);

/* Gives up all that the run holds, and frees it. The task's row stays as it is. */
static void end(struct run *run)
{
    struct runs *runs = run->runs;

    LIST_REMOVE(run, all);
    runs->count--;
    act_free(&run->act);
    grant_end(&run->grant);
    scheduler_review(runs->setup.scheduler);
    if (run->pause != NULL)
        event_free(run->pause);
    step_free(&run->step);
    task_free(run->task);
    free(run->opening.progress);
    free(run);
}

static void note_refusal(const struct run *run)
{
    log_info("STEP_REFUSED", "id", run->task->id, "tenant", run->task->tenant, "note",
             "the task was cancelled, taken over or changed by a callback");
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
        run->pause =
            memory_require(evtimer_new(store_loop(run->runs->setup.means.store), on_pause_over, run));
    run->after_pause = attempt;
    evtimer_add(run->pause, &delay);
}

static void read_row(struct run *run, const char *id,
                     void (*done)(struct read *, struct task *, const struct problem *))
{
    run->read = (struct read){ .tenant = run->task->tenant, .id = id, .done = done, .arg = run };
    reader_read(run->runs->setup.reader, &run->read);
}

/* ---- acting */

static bool is_overdue(const struct run *run)
{
    return run->task->deadline != 0 &&
           task_is_overdue(run->task, store_event(run->runs->setup.means.store, EVENT_START).wall);
}

static void act(struct run *run, bool newly_cancelled)
{
    const struct action *action = &run->step.action;
    const struct departure *departure = run->runs->setup.departure;
    bool ends_in_grace =
        action->type == ACTION_TIMER && clock_monotonic() + action->duration <= departure->grace_ends;
    bool has_effect =
        action->type == ACTION_CHILD || (action->type == ACTION_CALL && action->call == CALL_SEND);

    if (newly_cancelled || (has_effect && (run->task->unfilled || is_overdue(run))) ||
        (departure->why != LEAVING_NOT && !ends_in_grace))
        decide(run, EVENT_OBSERVED, &(struct observation){ .ending = ENDING_WITHHELD });
    else
        act_start(&run->act, action, run->task, run->intended_at);
}

static void on_observed(void *arg, const struct observation *seen)
{
    struct run *run = arg;

    if (run->lost || run->runs->setup.departure->closing)
        end(run);
    else
        decide(run, EVENT_OBSERVED, seen);
}

/* ---- committing */

static void go_on(struct run *run)
{
    const struct reporter *reporter = run->runs->setup.reporter;

    if (run->task->state == STATE_RUNNING) {
        act(run, run->task->cancel_requested && !run->knew_of_cancel);
        return;
    }
    report_task(reporter, run->task);
    report_due(reporter, run->task, run->save.save.head);
    end(run);
}

/* The save of an intent was refused, but perhaps only because its own earlier try had landed. */
static void on_reread(struct read *read, struct task *row, const struct problem *problem)
{
    struct run *run = read->arg;
    struct task *task = run->task;

    if (problem != NULL) {
        try_again(run, save);
    } else if (row != NULL && row->placed_at == task->placed_at && row->fence == task->fence + 1 &&
               row->state == STATE_RUNNING) {
        if (task->payload != NULL)
            task_set_payload(row, string_copy(task->payload));
        row->unfilled = task->unfilled;
        run->task = row;
        go_on(run);
        task_free(task);
    } else {
        task_free(row);
        note_refusal(run);
        end(run);
    }
}

static void on_saved(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct run *run = write->arg;

    (void)problem;
    if (outcome != WRITE_COMMITTED) {
        if (run->step.type != STEP_ACT)
            grant_withdraw(&run->grant);
        run->may_have_landed |= outcome == WRITE_IN_DOUBT;
        try_again(run, save);
    } else if (write->save.saved) {
        go_on(run);
    } else if (run->may_have_landed && run->step.type == STEP_ACT) {
        read_row(run, run->task->id, on_reread);
    } else {
        if (!run->may_have_landed) /* else the renewal that settles that commit reports the task */
            note_refusal(run);
        end(run);
    }
}

static void save(struct run *run)
{
    if (run->step.type == STEP_ACT)
        grant_stall(&run->grant);
    else
        grant_offer(&run->grant);
    run->save.type = run->step.type == STEP_FINISH ? WRITE_FINISH : WRITE_SAVE;
    run->save.save.task = run->task;
    scheduler_write(run->runs->setup.scheduler, &run->save);
}

static void commit(struct run *run)
{
    run->may_have_landed = false;
    run->knew_of_cancel = run->task->cancel_requested;
    run->intended_at = clock_monotonic();
    save(run);
}

/* ---- deciding */

static bool changes_the_row(const struct task *task, const struct step *step)
{
    return step->type != STEP_ACT || (step->doubtful && !task->doubtful) ||
           (step->progress != NULL && !span_is(span_of(task->progress), step->progress));
}

static bool has_token(const struct run *run)
{
    const struct supplier *supplier = run->grant.lane->target->supplier;

    return supplier != NULL && supplier->oauth_token_url != NULL &&
           tokens_have_fresh(run->runs->tokens, supplier);
}

static void decide(struct run *run, enum event_type type, const struct observation *seen)
{
    const struct runs_setup *setup = &run->runs->setup;
    struct task *task = run->task;
    struct task_event event = store_event(setup->means.store, type);

    if (seen != NULL)
        event.seen = *seen;
    event.leaving = setup->departure->why;
    event.may_call = type == EVENT_START || grant_may_call(&run->grant);
    event.endpoint = run->grant.endpoint;
    event.has_token = has_token(run);
    step_free(&run->step);
    run->step = task->draft.kind->decide(task, &event);

    if (run->step.type == STEP_ACT && run->step.opens) { /* the commit that took the task was its intent */
        char **progress = run->step.progress ? &run->step.progress : &run->opening.progress;

        task->progress = *progress;
        task->doubtful = run->opening.doubtful;
        *progress = NULL;
        act(run, false);
    } else if (changes_the_row(task, &run->step)) {
        commit(run);
    } else {
        run->intended_at = clock_monotonic();
        act(run, false);
    }
}

/* ---- beginning */

static void begin(struct run *run)
{
    decide(run, run->task->progress == NULL && run->task->rewinds == 0 ? EVENT_START : EVENT_RESUMED, NULL);
}

static void fail(struct run *run, const char *code, const char *message)
{
    struct buffer text = { 0 };

    utf8_add_repaired(&text, span_of(message));
    run->step = step_fail(code, buffer_take(&text));
    commit(run);
}

static const struct catalog *catalog_of(const struct run *run)
{
    return store_event(run->runs->setup.means.store, EVENT_START).catalog;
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
    if (announced == NULL || !state_is_terminal(announced->state) || run->task->parent == NULL) {
        fail(run, "undelivered", "the task that it announces is no longer stored");
    } else {
        announced->retried = announced->contradicted = false; /* every send has the same bytes */
        task_write_under(&payload, announced, TASK_WITHOUT_PAYLOAD, catalog_of(run));
        task_set_payload(run->task, buffer_take(&payload));
        begin(run);
    }
    task_free(announced);
}

static void read_announced(struct run *run)
{
    read_row(run, run->task->announces, on_announced_read);
}

/* A draft from SQL, which has no request id, is checked only now. */
static bool is_sound(const struct run *run, const struct start *start, struct problem *problem)
{
    struct task *task = run->task;

    if (!task->valid)
        return task_read_draft(task, problem);
    if ((start->stray || (task->request_id == NULL && task->progress == NULL && task->rewinds == 0)) &&
        !permit_stored_task(catalog_of(run), task, start->notify_allowed, problem))
        return false;
    return task_fill(task, problem) || task->doubtful;
}

void run_begin(void *arg, const struct start *start)
{
    struct runs *runs = arg;
    struct run *run = memory_new(1, sizeof *run);
    struct task *task = start->task;
    struct problem problem;

    run->runs = runs;
    run->task = task;
    run->grant = start->grant;
    run->opening = start->opening;
    run->commit = start->commit;
    run->intended_at = start->asked_at;
    run->act = (struct act){ .means = &runs->setup.means,
                             .tokens = runs->tokens,
                             .grant = &run->grant,
                             .observed = on_observed,
                             .arg = run };
    run->save = (struct write){ .save = { .step = &run->step, .rewinds = start->rewinds },
                                .done = on_saved,
                                .arg = run };
    LIST_INSERT_HEAD(&runs->all, run, all);
    runs->count++;
    grant_label(&run->grant, task);

    if (start->stray && task->valid &&
        task->rewinds != 0) { /* settings that the store has forgotten may have sent it */
        run->step = (struct step){
            .type = STEP_PARK, .state = STATE_UNKNOWN, .delay = FOREVER, .reason = "restored"
        };
        commit(run);
    } else if (!is_sound(run, start, &problem)) {
        fail(run, "invalid_task", problem.detail);
    } else if (!task->doubtful && is_overdue(run)) {
        run->step = step_expire();
        commit(run);
    } else if (task->announces != NULL && task->payload == NULL) {
        read_announced(run);
    } else {
        begin(run);
    }
}

/* ---- all of them */

void runs_list_commits(const struct runs *runs, struct numbers *commits)
{
    const struct run *run;

    LIST_FOREACH (run, &runs->all, all)
        if (commits->count == 0 || commits->items[commits->count - 1] != run->commit)
            numbers_add(commits, run->commit);
}

/* A run that is not acting is about to hear from the store anyway. */
static bool is_acting(const struct run *run)
{
    return run->act.action != NULL && !run->lost;
}

void runs_list_acting(const struct runs *runs, struct changes *changes)
{
    const struct run *run;

    LIST_FOREACH (run, &runs->all, all)
        if (is_acting(run) && clock_monotonic() - run->act.began_at > RETRY_PAUSE * (run->act.call != NULL))
            changes_add(changes, run->task->tenant, run->task->id, run->task->fence,
                        run->task->cancel_requested);
}

void runs_notice(struct runs *runs, const struct task *row)
{
    for (struct run *run = LIST_FIRST(&runs->all), *next; run != NULL; run = next) {
        struct task *task = run->task;

        next = LIST_NEXT(run, all);
        if (!is_acting(run) || strcmp(task->id, row->id) != 0 || strcmp(task->tenant, row->tenant) != 0)
            continue;
        if (row->fence > task->fence) {
            run->lost = true;
            if (row->state != STATE_CANCELLED)
                note_refusal(run);
            act_interrupt(&run->act);
        } else if (row->cancel_requested && !task->cancel_requested && row->created_at == task->created_at) {
            task->cancel_requested = true;
            if (run->act.action->type != ACTION_CALL)
                act_interrupt(&run->act);
        }
    }
}

void runs_wind_down(struct runs *runs)
{
    const struct departure *departure = runs->setup.departure;
    bool grace_is_over = departure->why == LEAVING_FOR_STOP && clock_monotonic() >= departure->grace_ends;

    for (struct run *run = LIST_FIRST(&runs->all), *next; run != NULL; run = next) {
        next = LIST_NEXT(run, all);
        if (is_acting(run) &&
            (act_is_waiting(&run->act) ? run->act.ends_at > departure->grace_ends : grace_is_over))
            act_interrupt(&run->act);
    }
}

size_t runs_count(const struct runs *runs)
{
    return runs->count;
}

struct runs *runs_new(const struct runs_setup *setup)
{
    struct runs *runs = memory_new(1, sizeof *runs);

    runs->setup = *setup;
    runs->tokens = tokens_new(store_loop(setup->means.store), setup->means.caller);
    return runs;
}

void runs_free(struct runs *runs)
{
    for (struct run *run = LIST_FIRST(&runs->all), *next; run != NULL; run = next) {
        next = LIST_NEXT(run, all);
        end(run);
    }
    tokens_free(runs->tokens);
    free(runs);
}
