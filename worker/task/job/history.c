#include "task/job/history.h"

#include <stdlib.h>

#include "base/memory.h"

/* These names, like those of the members, are in users' databases. */
static const char *const end_names[] = {
    [RUN_SUCCEEDED] = "succeeded", [RUN_FAILED] = "job_failed", [RUN_CANCELLED] = "cancelled",
    [RUN_LAPSED] = "lease_lapsed", [RUN_RESTORED] = "restored",
};

/* How deep a reported progress lies, at most: see with_run() in the store. */
enum { PROGRESS_WRAPPERS = 3 };

static struct job_run read_run(const struct json *object)
{
    const struct json *progress = json_member(object, "progress"), *end = json_member(object, "end");
    struct job_run run = { .worker = json_text(json_member(object, "worker")),
                           .message = json_text(json_member(object, "message")) };

    json_integer(json_member(object, "token"), &run.token);
    json_integer(json_member(object, "at"), &run.started_at);
    json_integer(json_member(object, "lease"), &run.lease);
    json_integer(json_member(object, "took"), &run.duration);
    json_integer(json_member(object, "ends_at"), &run.lease_ends_at);
    if (progress != NULL && progress->type != JSON_NULL)
        run.progress = progress->raw;
    for (enum run_end each = RUN_SUCCEEDED; end != NULL && each < COUNT_OF(end_names); each++)
        if (json_is_text(end, end_names[each]))
            run.end = each;
    return run;
}

struct job_history job_history_read(const struct task *task)
{
    struct job_history history = { 0 };
    struct problem ignored;

    if (task->progress == NULL)
        return history;

    struct json *root =
        json_parse_wrapped(span_of(task->progress), ATTEMPTS_LEVELS + 1, PROGRESS_WRAPPERS, &ignored);
    const struct json *held = json_member(root, "held"), *record = held ? json_member(root, "past") : root;

    attempts_read(&history.attempts, record, "attempts");
    json_integer(json_member(record, "runs"), &history.runs);
    json_integer(json_member(record, "failures"), &history.failures);
    history.run = read_run(json_member(record, "run"));
    if (held != NULL) {
        history.failed_token = history.run.end == RUN_FAILED ? history.run.token : 0;
        job_history_close_run(&history);
        history.run = read_run(held);
        history.run.end = task->state == STATE_RUNNING ? RUN_GOES_ON : RUN_RESTORED;
    }
    free(root);
    return history;
}

static void forget_run(struct job_run *run)
{
    free(run->worker);
    free(run->message);
    *run = (struct job_run){ 0 };
}

void job_history_free(struct job_history *history)
{
    forget_run(&history->run);
    attempts_free(&history->attempts);
}

/* It is short, so that the record of a finished job fits on its page. */
static void open_run(struct buffer *out, const struct job_run *run)
{
    buffer_add_char(out, '{');
    json_put_integer(out, "token", run->token);
    json_put_text(out, "worker", run->worker);
    json_put_integer(out, "at", run->started_at);
    if (run->end == RUN_GOES_ON || run->end == RUN_LAPSED)
        json_put_integer(out, "lease", run->lease);
}

char *job_run_write(const struct job_run *run)
{
    struct buffer out = { 0 };

    open_run(&out, run);

    char *members = string_copy(out.bytes + 1);
    buffer_free(&out);
    return members;
}

char *job_history_write(const struct job_history *history)
{
    const struct job_run *run = &history->run;
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    if (history->attempts.count > 0) {
        json_put_integer(&out, "runs", history->runs);
        json_put_integer(&out, "failures", history->failures);
        attempts_put_all(&out, &history->attempts, "attempts");
    }
    if (run->end != RUN_GOES_ON) {
        json_add_name(&out, "run");
        open_run(&out, run);
        json_put_text(&out, "end", end_names[run->end]);
        json_put_integer(&out, "took", run->duration);
        json_put_text(&out, "message", run->message);
        if (run->progress.at != NULL) {
            json_add_name(&out, "progress");
            buffer_add_span(&out, run->progress);
        }
        buffer_add_char(&out, '}');
    }
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}

void job_history_close_run(struct job_history *history)
{
    struct job_run *run = &history->run;

    if (run->token == 0)
        return;

    struct buffer *out = attempts_begin(&history->attempts, "run", run->started_at);
    json_put_text(out, "worker", run->worker);
    json_put_text(out, "reason", run->end == RUN_SUCCEEDED ? NULL : end_names[run->end]);
    if (run->end == RUN_SUCCEEDED || run->end == RUN_FAILED || run->end == RUN_CANCELLED)
        json_put_integer(out, "duration_ms", run->duration / MILLISECOND);
    json_put_text(out, "message", run->message);
    buffer_add_char(out, '}');
    history->runs++;
    history->failures += run->end == RUN_FAILED || run->end == RUN_LAPSED;
    forget_run(run);
}
