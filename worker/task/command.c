/* task/command.c - the kind `command`: when to run a configured program, and what its end means. Pure.
 *
 * A run that was cut off may have had its effect, so only an idempotent command repeats without a person. */
#include "task/command.h"

#include <errno.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/utf8.h"
#include "task/kind.h"
#include "task/permit.h"

/* A command that takes its worker down with it must not do so for ever. */
enum { MAX_CRASHES = 5 };

/* The task's progress. */
struct history {
    usec running_since; /* a run was begun and its end is not recorded; else 0 */
    bool in_doubt;      /* the last run was cut off, and nothing has permitted another */
    int64_t crashes, count;
    struct buffer attempts; /* as the API shows them, without the brackets */
};

struct decision {
    const struct task *task;
    const struct task_event *event;
    const struct command *command; /* NULL if the settings no longer let this tenant run it */
    struct history history;
};

static struct history history_read(const char *progress)
{
    struct history history = { 0 };
    struct problem ignored;
    struct json *root = progress ? json_parse(span_of(progress), 2, &ignored) : NULL;

    json_integer(json_member(root, "running_since"), &history.running_since);
    json_integer(json_member(root, "crashes"), &history.crashes);
    const struct json *in_doubt = json_member(root, "in_doubt");
    history.in_doubt = in_doubt != NULL && in_doubt->type == JSON_TRUE;
    JSON_EACH (attempt, json_member(root, "attempts")) {
        if (history.count++ > 0)
            buffer_add_char(&history.attempts, ',');
        buffer_add_span(&history.attempts, attempt->raw);
    }
    free(root);
    return history;
}

static void put_attempts(struct buffer *out, const struct history *history)
{
    json_add_name(out, "attempts");
    buffer_add_char(out, '[');
    buffer_add_span(out, buffer_span(&history->attempts));
    buffer_add_char(out, ']');
}

static char *history_write(const struct history *history)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    json_put_integer(&out, "running_since", history->running_since);
    json_put_bool(&out, "in_doubt", history->in_doubt);
    json_put_integer(&out, "crashes", history->crashes);
    put_attempts(&out, history);
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}

/* The caller adds any further members and the closing brace. */
static struct buffer *open_attempt(struct history *history, const char *action, usec at, const char *reason)
{
    struct buffer *out = &history->attempts;

    buffer_add_string(out, history->count > 0 ? ",{" : "{");
    json_put_integer(out, "number", ++history->count);
    json_put_text(out, "action", action);
    json_put_moment(out, "started_at", at);
    json_put_text(out, "reason", reason);
    return out;
}

static void record_run(struct decision *decision, const char *reason)
{
    struct history *history = &decision->history;
    const struct task_event *event = decision->event;
    struct buffer *out = open_attempt(history, "run", history->running_since, reason);

    if (event->type == EVENT_OBSERVED) {
        json_put_integer(out, "duration_ms", (event->now - history->running_since) / MILLISECOND);
        if (event->seen.ending == ENDING_COMPLETE)
            json_put_integer(out, event->seen.status < 0 ? "signal" : "status", abs(event->seen.status));
    }
    buffer_add_char(out, '}');
    history->running_since = 0;
}

static void record_resolution(struct decision *decision)
{
    const struct resolution *resolution = &decision->event->resolution;
    struct buffer *out = open_attempt(&decision->history, "resolve", decision->event->now,
                                      resolve_action_name(resolution->action));

    json_put_text(out, "actor", resolution->actor);
    json_put_text(out, "note", resolution->note);
    if (resolution->force)
        json_put_bool(out, "force", true);
    buffer_add_char(out, '}');
    decision->history.in_doubt = false;
}

static struct step park(enum state state, usec delay, const char *reason)
{
    return (struct step){ .type = STEP_PARK, .state = state, .delay = delay, .reason = reason };
}

static struct step cancel(void)
{
    return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED };
}

static struct step run(struct decision *decision)
{
    const struct task *task = decision->task;

    if (task->cancel_requested)
        return cancel();
    if (decision->event->leaving != LEAVING_NOT)
        return park(STATE_QUEUED, 0, NULL);
    if (decision->command == NULL)
        return step_fail("not_allowed",
                         string_format("the settings no longer let tenant \"%s\" run command \"%s\"",
                                       task->tenant, task->draft.command));
    decision->history.running_since = decision->event->now;
    return (struct step){ .type = STEP_ACT,
                          .action = { .type = ACTION_CHILD, .command = decision->command },
                          .opens = decision->event->type == EVENT_START,
                          .doubtful = !decision->command->idempotent };
}

static struct step run_unless_in_doubt(struct decision *decision)
{
    struct history *history = &decision->history;

    if (history->in_doubt && (decision->command == NULL || !decision->command->idempotent))
        return park(STATE_UNKNOWN, FOREVER, "interrupted");
    if (history->in_doubt && history->crashes >= MAX_CRASHES)
        return park(STATE_UNKNOWN, FOREVER, "crash_loop");
    history->in_doubt = false;
    return run(decision);
}

/* If a run has no recorded end, its worker vanished. */
static void notice_crash(struct decision *decision)
{
    struct history *history = &decision->history;

    if (history->running_since == 0)
        return;
    record_run(decision, "interrupted");
    history->in_doubt = true;
    history->crashes++;
}

static struct step succeed_with_output(struct decision *decision)
{
    struct buffer result = { 0 };

    utf8_add_repaired(&result, decision->event->seen.output);
    record_run(decision, result.size > COMMAND_MAX_RESULT ? "output_truncated" : NULL);
    utf8_truncate(&result, COMMAND_MAX_RESULT);
    return step_succeed(buffer_take(&result));
}

/* Says how the run ended, then what the command had to say about it. */
static struct step fail_with_errors(struct decision *decision, const char *code)
{
    const struct observation *seen = &decision->event->seen;
    struct span errors = seen->errors;
    struct buffer message = { 0 };

    buffer_printf(&message, "command \"%s\" ", decision->task->draft.command);
    if (seen->ending == ENDING_TIMED_OUT)
        buffer_add_string(&message, "ran past its time-out");
    else if (seen->ending == ENDING_TOO_LARGE)
        buffer_printf(&message, "wrote more than %d MiB", COMMAND_MAX_WRITTEN >> 20);
    else if (seen->ending == ENDING_NOT_SPAWNED)
        buffer_add_string(&message, "could not be started");
    else if (seen->status < 0)
        buffer_printf(&message, "was killed by signal %d", -seen->status);
    else
        buffer_printf(&message, "exited with status %d", seen->status);

    while (errors.size > 0 && errors.at[errors.size - 1] == '\n')
        errors.size--;
    if (errors.size > 0) {
        buffer_add_string(&message, ": ");
        utf8_add_repaired(&message, errors);
    }
    record_run(decision, code);
    return step_fail(code, buffer_take(&message));
}

static bool is_shortage(int error)
{
    return error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM;
}

static struct step after_run(struct decision *decision)
{
    const struct observation *seen = &decision->event->seen;
    bool cancelled = decision->task->cancel_requested;

    switch (seen->ending) {
    case ENDING_COMPLETE:
        if (seen->status == 0)
            return succeed_with_output(decision);
        return fail_with_errors(decision, "command_failed");
    case ENDING_TIMED_OUT:
        return fail_with_errors(decision, "timed_out");
    case ENDING_TOO_LARGE:
        return fail_with_errors(decision, "too_large");
    case ENDING_NOT_SPAWNED:
        if (!is_shortage(seen->status))
            return fail_with_errors(decision, "not_started");
        decision->history.running_since = 0;
        return park(STATE_QUEUED, SECOND, "no_resources");
    case ENDING_WITHHELD:
        decision->history.running_since = 0;
        return cancelled ? cancel() : park(STATE_QUEUED, 0, NULL);
    case ENDING_INTERRUPTED:
        record_run(decision, cancelled ? "cancelled" : "interrupted");
        decision->history.in_doubt = !cancelled;
        return run_unless_in_doubt(decision);
    case ENDING_DNS_FAILED:
    case ENDING_CONNECT_FAILED:
    case ENDING_TLS_FAILED:
    case ENDING_DISCONNECTED:
    case ENDING_TRUNCATED:
        break;
    }
    abort(); /* Only a call ends like that. */
}

static struct step resolve(struct decision *decision)
{
    const struct resolution *resolution = &decision->event->resolution;
    bool cancelled = decision->task->cancel_requested;
    bool idempotent = decision->command != NULL && decision->command->idempotent;

    switch (resolution->action) {
    case RESOLVE_CONFIRM:
        record_resolution(decision);
        return step_succeed(string_copy(resolution->reference));
    case RESOLVE_ABANDON:
        record_resolution(decision);
        return cancelled ? cancel()
                         : step_fail("abandoned", string_copy("the run was cut off and then abandoned"));
    case RESOLVE_QUERY:
        return step_refuse("not_possible", "a command cannot be queried; confirm, abandon or resend it");
    case RESOLVE_RESEND:
        if (cancelled)
            return step_refuse("not_possible", "a cancel was requested; confirm or abandon the task");
        if (decision->command == NULL)
            return step_refuse("not_possible", "the settings no longer let this tenant run the command");
        if (!idempotent && !resolution->force)
            return step_refuse("unsafe", "the command is not idempotent and may already have had its effect");
        record_resolution(decision);
        return park(STATE_QUEUED, 0, NULL);
    }
    abort();
}

static struct step choose(struct decision *decision)
{
    switch (decision->event->type) {
    case EVENT_START:
        return run(decision);
    case EVENT_RESUMED:
        notice_crash(decision);
        return run_unless_in_doubt(decision);
    case EVENT_OBSERVED:
        return after_run(decision);
    case EVENT_RESOLVE:
        notice_crash(decision);
        return resolve(decision);
    }
    abort();
}

static struct step decide(const struct task *task, const struct task_event *event)
{
    struct decision decision = { task, event,
                                 catalog_command_for(event->catalog, task->tenant, task->draft.command),
                                 history_read(task->progress) };
    struct step step = choose(&decision);

    if (step.type != STEP_REFUSE && !step.opens)
        step.progress = history_write(&decision.history);
    buffer_free(&decision.history.attempts);
    return step;
}

static struct opening open_run(const char *target, const struct task_event *event)
{
    bool idempotent = catalog_command(event->catalog, target)->idempotent;

    return (struct opening){ history_write(&(struct history){ .running_since = event->now }), !idempotent };
}

static void describe(struct buffer *out, const struct task *task)
{
    struct history history = history_read(task->progress);

    if (history.count > 0)
        put_attempts(out, &history);
    buffer_free(&history.attempts);
}

const struct kind kind_command = {
    .name = "command",
    .target = TARGET_COMMAND,
    .allowed = FIELD_TEXT | FIELD_COMMAND | FIELD_PAYLOAD,
    .required = FIELD_COMMAND,
    .decide = decide,
    .open = open_run,
    .describe = describe,
};
