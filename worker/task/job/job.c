#include "task/job/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "task/kind.h"
#include "task/traceparent.h"

enum { TOKEN_DIGITS = 16, ATTEMPT_MAX_MESSAGE = 500 };

static const usec idempotent_schedule[] = { 5 * SECOND, 30 * SECOND, 2 * MINUTE, 10 * MINUTE, HOUR };

struct decision {
    const struct task *task;
    const struct job_event *event;
    struct job_history history;
};

/* The jobs of one take differ in their tokens, so that a worker cannot mix them up unnoticed. */
static void put_token(struct buffer *out, const char *id, int64_t take_token)
{
    char token[TOKEN_DIGITS + 1];

    snprintf(token, sizeof token, "%016" PRIx64, (uint64_t)take_token ^ string_hash(id));
    json_put_text(out, "token", token);
}

int64_t job_take_token(const char *id, const char *token)
{
    bool is_token = strspn(token, "0123456789abcdef") == TOKEN_DIGITS && token[TOKEN_DIGITS] == '\0';

    return is_token ? (int64_t)(strtoull(token, NULL, 16) ^ string_hash(id)) : 0;
}

static bool bears_token(const struct decision *decision, int64_t take_token)
{
    return take_token != 0 &&
           job_take_token(decision->task->id, decision->event->report->token) == take_token;
}

/* FOREVER if the schedule is spent. */
static usec retry_wait(const struct decision *decision)
{
    const struct draft *draft = &decision->task->draft;
    size_t used = (size_t)decision->history.failures;

    if (draft->has_retry_schedule)
        return used < draft->retry_schedule.count ? draft->retry_schedule.items[used] : FOREVER;
    return draft->idempotent && used < COUNT_OF(idempotent_schedule) ? idempotent_schedule[used] : FOREVER;
}

static bool is_restored(const struct task *task)
{
    return task->state == STATE_UNKNOWN && span_is(span_of(task->reason), "restored");
}

static struct step park(enum state state, usec delay, const char *reason)
{
    return (struct step){ .type = STEP_PARK, .state = state, .delay = delay, .reason = reason };
}

static struct step cancel(void)
{
    return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED };
}

static struct job_step refuse(const char *code, const char *message)
{
    return (struct job_step){ .step = step_refuse(code, message) };
}

/* The job leaves its worker, or its place in the queue. */
static struct job_step move_on(const struct decision *decision, struct step step)
{
    return (struct job_step){ .move = decision->task->state == STATE_RUNNING ? MOVE_RELEASE : MOVE_SETTLE,
                              .step = step };
}

/* ---- reports */

static enum run_end end_of(enum state reported)
{
    return reported == STATE_SUCCEEDED   ? RUN_SUCCEEDED
           : reported == STATE_FAILED    ? RUN_FAILED
           : reported == STATE_CANCELLED ? RUN_CANCELLED
                                         : RUN_GOES_ON;
}

static bool is_repeat(const struct decision *decision)
{
    const struct job_report *report = decision->event->report;
    const struct job_history *history = &decision->history;
    const char *result = decision->task->result;

    if (report->state == STATE_FAILED && bears_token(decision, history->failed_token))
        return true;
    return report->state != STATE_RUNNING && history->run.end == end_of(report->state) &&
           bears_token(decision, history->run.token) &&
           (result && report->result ? strcmp(result, report->result) == 0 : result == report->result);
}

/* Or NULL. */
static const char *why_lost(const struct decision *decision)
{
    const struct task *task = decision->task;

    if (state_is_terminal(task->state))
        return "the job has ended";
    if (is_restored(task))
        return "the store was restored, and the job waits for a person";
    if (!bears_token(decision, decision->history.run.token))
        return "this is not the token of the job's latest take, or a person has resolved the job since";
    /* Such a renewal was only overtaken by the failure. Nobody is at work any more. */
    if (decision->history.run.end == RUN_FAILED && decision->event->report->state == STATE_RUNNING)
        return "this run has reported its failure";
    return NULL;
}

static struct job_step go_on(struct decision *decision)
{
    struct job_run *run = &decision->history.run;

    if (decision->task->state == STATE_RUNNING)
        return (struct job_step){ .move = MOVE_RENEW,
                                  .progress = string_copy(decision->event->report->progress) };
    run->end = RUN_GOES_ON;
    return (struct job_step){ .move = MOVE_REVIVE,
                              .step = { .type = STEP_ACT },
                              .progress = span_copy(run->progress),
                              .worker = string_copy(run->worker),
                              .run = job_run_write(run),
                              .lease = run->lease };
}

static struct step after_failure(struct decision *decision)
{
    const struct job_report *report = decision->event->report;
    usec wait = report->forbids_retry ? FOREVER : retry_wait(decision);
    struct buffer excerpt = { 0 };

    if (report->message != NULL) {
        buffer_add_string(&excerpt, report->message);
        utf8_truncate(&excerpt, ATTEMPT_MAX_MESSAGE);
        decision->history.run.message = buffer_take(&excerpt);
    }
    if (wait < FOREVER)
        return park(STATE_QUEUED, wait, "job_failed");
    return step_fail("job_failed",
                     string_copy(report->message ? report->message : "its worker reported a failure"));
}

static struct job_step after_report(struct decision *decision)
{
    const struct job_report *report = decision->event->report;
    struct job_run *run = &decision->history.run;

    if (is_repeat(decision))
        return (struct job_step){ 0 };

    const char *lost = why_lost(decision);
    if (lost != NULL)
        return refuse("lease_lost", lost);
    if (report->progress != NULL)
        run->progress = span_of(report->progress);
    if (report->state == STATE_RUNNING)
        return go_on(decision);

    run->end = end_of(report->state);
    run->duration = MAX(decision->event->context->wall - run->started_at, 0);
    return move_on(decision, run->end == RUN_SUCCEEDED ? step_succeed(string_copy(report->result))
                             : run->end == RUN_FAILED  ? after_failure(decision)
                                                       : cancel());
}

/* ---- silence, and bad drafts */

static struct job_step after_lapse(struct decision *decision)
{
    const struct task *task = decision->task;
    usec wait = task->draft.idempotent ? retry_wait(decision) : FOREVER;

    if (task->state != STATE_RUNNING)
        return (struct job_step){ 0 };
    decision->history.run.end = RUN_LAPSED;
    return (struct job_step){
        .move = MOVE_LAPSE,
        .step = task->valid ? park(wait < FOREVER ? STATE_QUEUED : STATE_UNKNOWN, wait, "lease_lapsed")
                            : step_fail("invalid_task", string_copy("the stored draft is not valid"))
    };
}

/* A job that a worker may have begun is past such checks. */
static struct job_step after_check(const struct decision *decision)
{
    const struct task *task = decision->task;
    bool is_unbegun =
        decision->event->type == JOB_WITHHELD
            ? task->state == STATE_RUNNING && decision->history.run.token == decision->event->take_token
            : !task->valid || (task->state == STATE_QUEUED && task->progress == NULL);
    struct buffer message = { 0 };

    if (decision->event->fault == NULL || !is_unbegun || state_is_terminal(task->state))
        return (struct job_step){ 0 };
    utf8_add_repaired(&message, span_of(decision->event->fault));
    return move_on(decision, step_fail("invalid_task", buffer_take(&message)));
}

/* ---- a person */

static struct job_step resend(struct decision *decision)
{
    const struct task *task = decision->task;
    const struct task_event *context = decision->event->context;

    if (task->cancel_requested)
        return refuse("not_possible", "a cancel was requested; confirm or abandon the job");
    if (task_is_overdue(task, context->wall))
        return refuse("not_possible", "the job is past its deadline; confirm or abandon it");
    if ((!task->draft.idempotent || is_restored(task)) && !context->resolution.force)
        return refuse("unsafe",
                      is_restored(task)
                          ? "the store was restored, so the job may have run or been cancelled since"
                          : "the job is not idempotent, and may already have had its effect");
    decision->history.failures = 0;
    /* Only force says that the last run had no effect. Else the deadline must not end the doubt. */
    return move_on(decision, park(STATE_QUEUED, event_until_scheduled(context, task),
                                  context->resolution.force ? NULL : "lease_lapsed"));
}

static struct job_step resolve(struct decision *decision)
{
    const struct task *task = decision->task;
    const struct resolution *resolution = &decision->event->context->resolution;

    job_history_close_run(&decision->history);

    const char *stale = attempts_add_resolution(&decision->history.attempts, decision->event->context);
    if (stale != NULL)
        return refuse("stale", stale);

    switch (resolution->action) {
    case RESOLVE_CONFIRM:
        return move_on(decision, step_succeed(string_copy(resolution->reference)));
    case RESOLVE_ABANDON:
        if (task->cancel_requested)
            return move_on(decision, cancel());
        return move_on(
            decision,
            step_fail("abandoned",
                      string_copy(is_restored(task) ? "the store was restored, and the job then abandoned"
                                                    : "its worker fell silent, and the job was abandoned")));
    case RESOLVE_REJECT:
        return refuse("not_possible", "a job cannot be rejected; confirm, abandon or resend it");
    case RESOLVE_QUERY:
        return refuse("not_possible", "a job cannot be queried; confirm, abandon or resend it");
    case RESOLVE_RESEND:
        break;
    }
    return resend(decision);
}

/* ---- the kind */

static struct job_step choose(struct decision *decision)
{
    switch (decision->event->type) {
    case JOB_REPORTED:
        return after_report(decision);
    case JOB_LAPSED:
        return after_lapse(decision);
    case JOB_CHECKED:
    case JOB_WITHHELD:
        return after_check(decision);
    case JOB_RESOLVED:
        break;
    }
    return resolve(decision);
}

struct job_step job_decide(const struct task *task, const struct job_event *event)
{
    struct decision decision = { task, event, job_history_read(task) };
    struct job_step step = choose(&decision);

    step.token = decision.history.run.token;
    if (step.move != MOVE_NONE && step.move != MOVE_RENEW)
        step.step.progress = job_history_write(&decision.history);
    job_history_free(&decision.history);
    return step;
}

void job_step_free(struct job_step *step)
{
    step_free(&step->step);
    free(step->progress);
    free(step->worker);
    free(step->run);
    *step = (struct job_step){ 0 };
}

/* Only a job in doubt is ever claimed, and only to be left to a person. */
static struct step decide(const struct task *task, const struct task_event *event)
{
    if (event->type != EVENT_RESOLVE)
        return park(STATE_UNKNOWN, FOREVER, "restored");
    return job_decide(task, &(struct job_event){ .type = JOB_RESOLVED, .context = event }).step;
}

static void put_json(struct buffer *out, const char *name, struct span value)
{
    if (value.at != NULL) {
        json_add_name(out, name);
        buffer_add_span(out, value);
    }
}

static void describe(struct buffer *out, const struct task *task, const struct catalog *catalog)
{
    struct job_history history = job_history_read(task);

    (void)catalog;
    if (task->state == STATE_RUNNING) {
        json_put_text(out, "worker", history.run.worker);
        json_put_moment(out, "lease_ends_at", history.run.lease_ends_at);
    } else if (!state_is_terminal(task->state) && task->waiting_for == NULL) {
        json_put_text(out, "reason", task->reason);
    }
    put_json(out, "progress", history.run.progress);
    job_history_close_run(&history);
    if (history.attempts.count > 0)
        attempts_put_list(out, &history.attempts, "attempts");
    job_history_free(&history);
}

void job_write_taken(struct buffer *out, const struct task *task, int64_t take_token, usec lease_ends_at)
{
    struct job_history history = job_history_read(task);

    if (task->state != STATE_RUNNING) /* it was read before this take */
        job_history_close_run(&history);
    json_open_element(out);
    json_put_text(out, "id", task->id);
    put_token(out, task->id, take_token);
    json_put_integer(out, "attempt", history.runs + 1);
    json_put_moment(out, "lease_ends_at", lease_ends_at);
    json_put_text(out, "tenant", task->tenant);
    json_put_bool(out, "idempotent", task->draft.idempotent);
    put_json(out, "payload", task->draft.payload);
    put_json(out, "labels", task->draft.labels);
    put_json(out, "inputs", span_of(task->draft.ties.after ? task->inputs : NULL));
    json_put_text(out, "traceparent", traceparent_checked(task->traceparent));
    buffer_add_char(out, '}');
    job_history_free(&history);
}

bool job_is_in_queue(const char *kind, const char *target)
{
    return *target != '\0' && strcmp(kind, kind_job.name) == 0;
}

const struct kind kind_job = {
    .name = "job",
    .allowed = FIELD_QUEUE | FIELD_PAYLOAD | FIELD_IDEMPOTENT | FIELD_RETRY_SCHEDULE,
    .required = FIELD_QUEUE,
    .decide = decide,
    .describe = describe,
};
