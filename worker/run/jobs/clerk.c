#include "run/jobs/clerk.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "run/intake.h"
#include "store/jobs/read.h"
#include "store/read.h"
#include "task/permit.h"

enum { READ_AT_ONCE = 2000, MAX_MISSES = 4 };

TAILQ_HEAD(docket_list, docket);

struct clerk {
    const struct intake *intake;
    struct docket_list waiting, being_read;
    struct event *flush;
    struct job_reading reading;
    struct docket *filling;    /* whose cases the next rows are for */
    struct task_event context; /* as of the read */
    int32_t rewinds;           /* of the store, before the read */
};

void job_case_refuse(struct job_case *job, const struct problem *problem)
{
    job->problem = memory_new(1, sizeof *problem);
    *job->problem = *problem;
    job->is_closed = true;
}

bool job_case_needs_repeat(const struct job_case *job)
{
    return !job->is_closed || (job->problem != NULL && job->problem->status == 503);
}

static void forget_step(struct job_case *job)
{
    task_free(job->save.save.task);
    job_step_free(&job->save.step);
    job->save.save = (struct save){ 0 };
}

static void end(struct docket *docket, const struct problem *problem)
{
    for (size_t i = 0; i < docket->count; i++)
        forget_step(&docket->cases[i]);
    free(docket->moves.saves);
    store_count_load(docket->clerk->intake->store, -1);
    docket->done(docket->arg, problem);
}

/* Moves `next_read` on to an open case. Returns false if there is none. */
static bool seek_open_case(struct docket *docket)
{
    while (docket->next_read < docket->count && docket->cases[docket->next_read].is_closed)
        docket->next_read++;
    return docket->next_read < docket->count;
}

static void wait_for_read(struct docket *docket)
{
    TAILQ_INSERT_TAIL(&docket->clerk->waiting, docket, link);
    event_active(docket->clerk->flush, 0, 0);
}

static void go_on(struct docket *docket)
{
    docket->next_read = 0;
    if (seek_open_case(docket))
        wait_for_read(docket);
    else
        end(docket, NULL);
}

/* ---- committing */

static void after_write(struct docket *docket, enum write_outcome outcome, const struct problem *cause)
{
    struct problem problem;

    if (outcome == WRITE_COMMITTED) {
        go_on(docket);
        return;
    }
    intake_explain(outcome, cause, "Send the same reports again.", &problem);
    end(docket, &problem);
}

static void announce(const struct intake *intake, const struct job_save *job)
{
    const struct task *task = job->save.task;

    if (job->step.move == MOVE_RENEW)
        return;
    intake->reporter->counters->queued += task->state == STATE_QUEUED && job->step.move != MOVE_SETTLE;
    report_task(intake->reporter, task);
    report_due(intake->reporter, task, job->save.head);
}

static void on_moved(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct docket *docket = write->arg;
    struct problem problem;

    for (struct job_case *job = docket->cases; job < docket->cases + docket->count; job++) {
        if (outcome != WRITE_COMMITTED || job->save.step.move == MOVE_NONE)
            continue;
        if (job->save.save.saved) {
            job->cancel_requested = job->save.save.task->cancel_requested;
            announce(docket->clerk->intake, &job->save);
        }
        job->is_closed = job->save.save.saved || job->event == JOB_LAPSED;
        if (!job->is_closed && ++job->misses > MAX_MISSES) {
            problem_unavailable(&problem, "another transaction has the job locked");
            job_case_refuse(job, &problem);
        }
        forget_step(job);
    }
    after_write(docket, outcome, cause);
}

static void commit(struct docket *docket)
{
    struct job_moves *moves = &docket->moves;

    moves->count = 0;
    for (size_t i = 0; i < docket->count; i++)
        if (docket->cases[i].save.step.move != MOVE_NONE)
            moves->saves[moves->count++] = &docket->cases[i].save;
    if (moves->count > 0)
        scheduler_write(docket->clerk->intake->reporter->scheduler, job_moves_write(moves));
    else
        go_on(docket);
}

/* ---- deciding */

/* A tenant that only other daemons have is theirs to judge. */
static bool is_sound(const struct catalog *catalog, struct task *task, const struct job_case *job,
                     struct problem *problem)
{
    if (!task->valid)
        return task_read_draft(task, problem);
    if (catalog_tenant(catalog, task->tenant) == NULL)
        return job->tenant_known || problem_say(problem, "tenant \"%s\" is not configured", task->tenant);
    return permit_stored_task(catalog, task, job->notify_allowed, problem);
}

static void decide(const struct clerk *clerk, struct job_case *job, struct task *task)
{
    struct job_event event = { job->event, &clerk->context, &job->report, job->fault, job->take_token };
    struct job_step *step = &job->save.step;
    struct problem problem;

    if (job->event == JOB_CHECKED && !is_sound(clerk->context.catalog, task, job, &problem))
        event.fault = problem.detail;
    *step = job_decide(task, &event);
    job->save.save = (struct save){ .task = task, .step = &step->step, .rewinds = clerk->rewinds };
    job->cancel_requested = task->cancel_requested;
    if (step->step.type == STEP_REFUSE) {
        problem_set(&problem, 409, step->step.error_code, "%s", step->step.error_message);
        job_case_refuse(job, &problem);
    }
    if (step->move == MOVE_NONE) {
        job->is_closed = true;
        forget_step(job);
    }
}

static void on_found(void *arg, struct task *task)
{
    struct clerk *clerk = arg;
    struct problem problem;

    while (!seek_open_case(clerk->filling))
        clerk->filling = TAILQ_NEXT(clerk->filling, link);

    struct docket *docket = clerk->filling;
    struct job_case *job = &docket->cases[docket->next_read++];
    if (task != NULL && strcmp(task->kind, kind_job.name) == 0 &&
        (docket->queue == NULL || strcmp(task->target, docket->queue) == 0)) {
        decide(clerk, job, task);
        return;
    }
    problem_set(&problem, 404, "not_found", "the queue has no job \"%s\"", job->key.id);
    job_case_refuse(job, &problem);
    task_free(task);
}

/* ---- reading */

static void fail_all(struct docket_list *dockets, const struct problem *problem)
{
    for (struct docket *docket = TAILQ_FIRST(dockets), *next; docket != NULL; docket = next) {
        next = TAILQ_NEXT(docket, link);
        TAILQ_REMOVE(dockets, docket, link);
        end(docket, problem);
    }
}

static void on_read(void *arg, const struct problem *problem)
{
    struct clerk *clerk = arg;

    if (problem != NULL) {
        fail_all(&clerk->being_read, problem);
        fail_all(&clerk->waiting, problem);
    }
    for (struct docket *docket = TAILQ_FIRST(&clerk->being_read), *next; docket != NULL; docket = next) {
        next = TAILQ_NEXT(docket, link);
        TAILQ_REMOVE(&clerk->being_read, docket, link);
        commit(docket);
    }
    event_active(clerk->flush, 0, 0);
}

static void on_flush(evutil_socket_t socket, short what, void *arg)
{
    struct clerk *clerk = arg;
    const struct intake *intake = clerk->intake;
    struct job_key *keys = NULL;
    struct numbers renewals = { 0 };
    size_t count = 0;

    (void)socket, (void)what;
    if (!TAILQ_EMPTY(&clerk->being_read) || TAILQ_EMPTY(&clerk->waiting))
        return;
    for (struct docket *docket; count < READ_AT_ONCE && (docket = TAILQ_FIRST(&clerk->waiting)) != NULL;) {
        TAILQ_REMOVE(&clerk->waiting, docket, link);
        TAILQ_INSERT_TAIL(&clerk->being_read, docket, link);
        keys = memory_resize(keys, count + docket->count + 1, sizeof *keys);
        for (const struct job_case *job = docket->cases; job < docket->cases + docket->count; job++) {
            if (job->is_closed)
                continue;
            keys[count++] = job->key;
            if (job->event == JOB_REPORTED && job->report.state == STATE_RUNNING)
                numbers_add(&renewals, (int64_t)count);
        }
    }
    clerk->filling = TAILQ_FIRST(&clerk->being_read);
    clerk->context = store_event(intake->store, EVENT_OBSERVED);
    clerk->rewinds = store_mark(intake->store)->rewinds;
    store_read_jobs(intake->store, reader_link(intake->reader), &clerk->reading, keys, count, &renewals);
    free(renewals.items);
    free(keys);
}

/* ---- the short way, for a docket of nothing but successes */

static void announce_success(const struct docket *docket, const struct job_success *success)
{
    report_outcome(docket->clerk->intake->reporter, &(struct task){ .tenant = (char *)success->key.tenant,
                                                                    .id = (char *)success->key.id,
                                                                    .request_id = success->request_id,
                                                                    .kind = (char *)kind_job.name,
                                                                    .target = (char *)docket->queue,
                                                                    .state = STATE_SUCCEEDED });
}

static void on_succeeded(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct docket *docket = write->arg;

    for (size_t i = 0; i < docket->count; i++) {
        struct job_success *success = &docket->successes.items[i];

        if (success->ended) {
            docket->cases[i].is_closed = true;
            docket->cases[i].cancel_requested = success->cancel_requested;
            announce_success(docket, success);
        }
        free(success->request_id);
    }
    free(docket->successes.items);
    docket->moves.was_sent = docket->successes.sends > 1;
    after_write(docket, outcome, cause);
}

/* Whoever waits here for a job is answered with the whole of it, which takes a read. */
static bool has_only_successes(const struct docket *docket)
{
    for (const struct job_case *job = docket->cases; job < docket->cases + docket->count; job++)
        if (job->is_closed || job->event != JOB_REPORTED || job->report.state != STATE_SUCCEEDED ||
            watches_have(docket->clerk->intake->reporter->watches, job->key.id))
            return false;
    return docket->count > 0;
}

static void commit_successes(struct docket *docket)
{
    const struct intake *intake = docket->clerk->intake;
    struct job_success *items = memory_new(docket->count, sizeof *items);

    for (size_t i = 0; i < docket->count; i++) {
        const struct job_case *job = &docket->cases[i];

        items[i] = (struct job_success){ .key = job->key,
                                         .token = job_take_token(job->key.id, job->report.token),
                                         .report = &job->report };
    }
    docket->successes = (struct job_successes){ .write = { .done = on_succeeded, .arg = docket },
                                                .store = intake->store,
                                                .queue = docket->queue,
                                                .items = items,
                                                .count = docket->count };
    scheduler_write(intake->reporter->scheduler, job_successes_write(&docket->successes));
}

/* ---- what others ask */

void clerk_take_on(struct clerk *clerk, struct docket *docket)
{
    docket->clerk = clerk;
    docket->next_read = 0;
    docket->moves = (struct job_moves){ .write = { .done = on_moved, .arg = docket },
                                        .store = clerk->intake->store,
                                        .saves = memory_new(docket->count, sizeof(struct job_save *)) };
    store_count_load(clerk->intake->store, 1);
    if (has_only_successes(docket))
        commit_successes(docket);
    else
        wait_for_read(docket);
}

struct clerk *clerk_new(const struct intake *intake)
{
    struct clerk *clerk = memory_new(1, sizeof *clerk);

    clerk->intake = intake;
    clerk->flush = memory_require(event_new(store_loop(intake->store), -1, 0, on_flush, clerk));
    clerk->reading = (struct job_reading){ .transaction = { on_read, clerk }, .found = on_found };
    TAILQ_INIT(&clerk->waiting);
    TAILQ_INIT(&clerk->being_read);
    return clerk;
}

void clerk_free(struct clerk *clerk)
{
    struct problem problem;

    problem_unavailable(&problem, "the worker is ending");
    fail_all(&clerk->waiting, &problem);
    event_free(clerk->flush);
    free(clerk);
}
