#include "master/cli/work/held_job.h"

#include <event2/event.h>
#include <stdlib.h>

#include "action/child.h"
#include "base/memory.h"
#include "master/cli/report.h"
#include "task/run_end.h"

static void start_again_after(struct held_job *job, usec span)
{
    struct timeval delay = clock_timeval(span);

    evtimer_add(job->pause, &delay);
}

static void note_success(struct held_job *job, const struct observation *seen)
{
    struct buffer result = { 0 };

    job->state = STATE_SUCCEEDED;
    if (run_add_result(&result, seen))
        buffer_add_string(&job->words, ",\"progress\":{\"output_truncated\":true}");
    buffer_add_string(&job->words, ",\"result\":");
    json_add_string(&job->words, buffer_span(&result));
    buffer_free(&result);
}

static void note_failure(struct held_job *job, const struct observation *seen)
{
    struct buffer message = { 0 };

    job->state = STATE_FAILED;
    job->unstartable = seen->ending == ENDING_NOT_SPAWNED;
    buffer_add_string(&message, "the program ");
    run_add_failure(&message, seen);
    if (job->unstartable)
        report("%s", message.bytes);
    job->final = run_passed_limit(seen) && !job->idempotent;
    buffer_add_string(&job->words, ",\"message\":");
    json_add_string(&job->words, buffer_span(&message));
    buffer_free(&message);
}

static void on_observed(void *arg, const struct observation *seen)
{
    struct held_job *job = arg;

    job->child = NULL;
    if (run_lacked_resources(seen)) {
        start_again_after(job, job->interrupted ? 0 : SECOND);
        return;
    }
    if (seen->ending == ENDING_INTERRUPTED)
        job->state = job->cancelled ? STATE_CANCELLED : STATE_UNKNOWN;
    else if (seen->ending == ENDING_COMPLETE && seen->status == 0)
        note_success(job, seen);
    else
        note_failure(job, seen);
    job->setup->ended(job->setup->arg);
}

static void start(evutil_socket_t fd, short what, void *arg)
{
    struct held_job *job = arg;
    const struct job_setup *setup = job->setup;

    (void)fd, (void)what;
    if (job->interrupted)
        on_observed(job, &(struct observation){ .ending = ENDING_INTERRUPTED });
    else
        job->child = child_start_with(setup->loop, setup->command, job->variables.items,
                                      span_of(job->payload), on_observed, job);
}

static void add_variable(struct words *variables, const char *name, const struct json *value)
{
    struct buffer variable = { 0 };

    if (value == NULL)
        return;
    buffer_printf(&variable, "%s=", name);
    if (value->type == JSON_STRING)
        json_decode(&variable, value->raw);
    else
        buffer_add_span(&variable, value->raw);
    words_add(variables, buffer_span(&variable));
    buffer_free(&variable);
}

struct held_job *held_job_start(const struct job_setup *setup, const struct json *taken)
{
    struct held_job *job = memory_new(1, sizeof *job);
    const struct json *payload = json_member(taken, "payload"),
                      *idempotent = json_member(taken, "idempotent");

    *job = (struct held_job){ .setup = setup,
                              .state = STATE_RUNNING,
                              .id = json_text(json_member(taken, "id")),
                              .token = json_text(json_member(taken, "token")),
                              .payload = payload ? span_copy(payload->raw) : NULL,
                              .idempotent = idempotent != NULL && idempotent->type == JSON_TRUE,
                              .pause = memory_require(evtimer_new(setup->loop, start, job)) };
    for (size_t i = 0; i < setup->environment->count; i++)
        words_add(&job->variables, span_of(setup->environment->items[i]));
    add_variable(&job->variables, "TASKWELL_ID", json_member(taken, "id"));
    add_variable(&job->variables, "TASKWELL_TENANT", json_member(taken, "tenant"));
    add_variable(&job->variables, "TASKWELL_ATTEMPT", json_member(taken, "attempt"));
    add_variable(&job->variables, "TRACEPARENT", json_member(taken, "traceparent"));
    start(-1, 0, job);
    return job;
}

void held_job_free(struct held_job *job)
{
    event_free(job->pause);
    buffer_free(&job->words);
    words_free(&job->variables);
    free(job->payload);
    free(job->token);
    free(job->id);
    free(job);
}

void held_job_interrupt(struct held_job *job)
{
    job->interrupted = true;
    if (job->child != NULL)
        child_interrupt(job->child);
}

void held_job_add_report(struct held_job *job, struct buffer *out)
{
    job->sending = true;
    job->sent = job->state;
    json_open_element(out);
    json_put_text(out, "id", job->id);
    json_put_text(out, "token", job->token);
    json_put_text(out, "state", state_name(job->state));
    if (job->final)
        json_put_bool(out, "retry", false);
    buffer_add_span(out, buffer_span(&job->words));
    buffer_add_char(out, '}');
}

bool held_job_drop_words(struct held_job *job)
{
    static const char note[] = ",\"progress\":{\"result_dropped\":\"its report was refused\"}";

    if (job->words.size == 0 || span_is(buffer_span(&job->words), note))
        return false;
    buffer_truncate(&job->words, 0);
    buffer_add_string(&job->words, note);
    return true;
}
