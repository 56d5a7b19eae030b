/* task/command.c - the kind `command`: when to run a configured program, and what its end means. Pure.
 *
 * A run that was cut off may have had its effect, so only an idempotent command repeats without a person. */
#include "task/command.h"

#include <stdlib.h>

#include "task/attempts.h"
#include "task/kind.h"
#include "task/run_end.h"

/* A command that takes its worker down with it must not do so for ever. */
enum { MAX_CRASHES = 5 };

/* The task's progress. */
struct history {
    usec running_since; /* a run was begun and its end is not recorded; else 0. By the steady clock */
    usec skew;          /* how far the wall clock was ahead then */
    bool idempotent;    /* the setting when the last run began */
    bool cut_off;       /* the last run was, and no person has asked for another */
    bool restored;      /* the store may have lost a run or a cancel, and no person has decided since */
    int64_t crashes;
    int64_t retries; /* waits of the retry_schedule that are used */
    int64_t rewinds; /* the task's, as last seen */
    struct attempts attempts;
};

struct decision {
    const struct task *task;
    const struct task_event *event;
    const struct command *command; /* NULL only for a resolve, if this daemon does not let the task run it */
    struct history history;
};

static bool is_set(const struct json *root, const char *name)
{
    const struct json *value = json_member(root, name);

    return value != NULL && value->type == JSON_TRUE;
}

/* The members' names are in users' databases. */
static struct history history_read(const char *progress, bool idempotent_today)
{
    struct problem ignored;
    struct json *root = progress ? json_parse(span_of(progress), ATTEMPTS_LEVELS, &ignored) : NULL;
    bool is_format_1 = json_member(root, "in_doubt") != NULL && json_member(root, "idempotent") == NULL;
    struct history history = {
        .idempotent = is_format_1 ? idempotent_today : is_set(root, "idempotent"),
        .cut_off = is_set(root, "in_doubt") || (progress != NULL && root == NULL),
        .restored = is_set(root, "restored"),
    };

    json_integer(json_member(root, "running_since"), &history.running_since);
    json_integer(json_member(root, "skew"), &history.skew);
    json_integer(json_member(root, "crashes"), &history.crashes);
    json_integer(json_member(root, "retries"), &history.retries);
    json_integer(json_member(root, "rewinds"), &history.rewinds);
    attempts_read(&history.attempts, root, "attempts");
    free(root);
    return history;
}

static void put_unless_zero(struct buffer *out, const char *name, int64_t number)
{
    if (number != 0)
        json_put_integer(out, name, number);
}

static char *history_write(const struct history *history)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    put_unless_zero(&out, "running_since", history->running_since);
    put_unless_zero(&out, "skew", history->skew);
    put_unless_zero(&out, "crashes", history->crashes);
    put_unless_zero(&out, "retries", history->retries);
    put_unless_zero(&out, "rewinds", history->rewinds);
    json_put_bool(&out, "idempotent", history->idempotent);
    if (history->cut_off)
        json_put_bool(&out, "in_doubt", true);
    if (history->restored)
        json_put_bool(&out, "restored", true);
    attempts_put_all(&out, &history->attempts, "attempts");
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}

static void note_run(struct history *history, const struct command *command, const struct task_event *event)
{
    history->running_since = event->now;
    history->skew = event->wall - event->now;
    history->idempotent = command->idempotent;
}

/* `end` is NULL if nobody saw it. */
static void log_run(struct history *history, const struct task_event *end, const char *reason,
                    const char *message)
{
    struct buffer *out = attempts_begin(&history->attempts, "run", history->running_since + history->skew);

    json_put_text(out, "reason", reason);
    json_put_text(out, "message", message);
    if (end != NULL) {
        json_put_integer(out, "duration_ms", (end->now - history->running_since) / MILLISECOND);
        if (end->seen.ending == ENDING_COMPLETE)
            json_put_integer(out, end->seen.status < 0 ? "signal" : "status", abs(end->seen.status));
    }
    buffer_add_char(out, '}');
    history->running_since = history->skew = 0;
}

static void record_run(struct decision *decision, const char *reason, const char *message)
{
    log_run(&decision->history, decision->event, reason, message);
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
    const struct task_event *event = decision->event;
    usec early = event_until_scheduled(event, decision->task);

    if (decision->task->cancel_requested)
        return cancel();
    if (event->leaving != LEAVING_NOT || early > 0)
        return park(STATE_QUEUED, early, NULL);
    note_run(&decision->history, decision->command, event);
    return (struct step){ .type = STEP_ACT,
                          .action = { .type = ACTION_CHILD, .command = decision->command },
                          .opens = event->type == EVENT_START,
                          .doubtful = !decision->command->idempotent };
}

/* A run that was cut off must have been idempotent then, and the command must be so now. */
static bool may_repeat(const struct decision *decision)
{
    const struct history *history = &decision->history;

    return decision->command != NULL && decision->command->idempotent && !history->restored &&
           (history->idempotent || !history->cut_off);
}

static struct step run_if_safe(struct decision *decision)
{
    const struct history *history = &decision->history;

    if (history->restored)
        return park(STATE_UNKNOWN, FOREVER, "restored");
    if (history->cut_off && !may_repeat(decision))
        return park(STATE_UNKNOWN, FOREVER,
                    history->idempotent == decision->command->idempotent ? "interrupted" : "terms_changed");
    if (history->cut_off && history->crashes >= MAX_CRASHES)
        return park(STATE_UNKNOWN, FOREVER, "crash_loop");
    return run(decision);
}

/* If a run has no recorded end, its worker vanished. */
static void notice_crash(struct history *history)
{
    if (history->running_since == 0)
        return;
    log_run(history, NULL, "interrupted", NULL);
    history->cut_off = true;
    history->crashes++;
}

static void catch_up(struct decision *decision)
{
    struct history *history = &decision->history;

    notice_crash(history);
    if (history->rewinds != decision->task->rewinds)
        history->restored = !may_repeat(decision);
    history->rewinds = decision->task->rewinds;
}

static struct step succeed_with_output(struct decision *decision)
{
    struct buffer result = { 0 };

    record_run(decision, run_add_result(&result, &decision->event->seen) ? "output_truncated" : NULL, NULL);
    return step_succeed(buffer_take(&result));
}

static bool is_retried(const struct decision *decision)
{
    const struct history *history = &decision->history;

    return history->retries < (int64_t)decision->command->retry_schedule.count &&
           !decision->task->cancel_requested &&
           (history->idempotent || !run_passed_limit(&decision->event->seen));
}

/* The task has no error while it is open, so the attempt keeps the message. */
static struct step fail_or_retry(struct decision *decision, const char *code)
{
    const struct observation *seen = &decision->event->seen;
    struct history *history = &decision->history;
    struct buffer message = { 0 };

    buffer_printf(&message, "command \"%s\" ", decision->task->draft.command);
    run_add_failure(&message, seen);
    if (!is_retried(decision)) {
        record_run(decision, code, NULL);
        return step_fail(code, buffer_take(&message));
    }
    record_run(decision, code, message.bytes);
    buffer_free(&message);
    history->cut_off |= run_passed_limit(seen);
    return park(STATE_QUEUED, decision->command->retry_schedule.items[history->retries++], code);
}

static struct step after_run(struct decision *decision)
{
    const struct observation *seen = &decision->event->seen;
    bool cancelled = decision->task->cancel_requested;

    switch (seen->ending) {
    case ENDING_COMPLETE:
        if (seen->status == 0)
            return succeed_with_output(decision);
        return fail_or_retry(decision, "command_failed");
    case ENDING_TIMED_OUT:
        return fail_or_retry(decision, "timed_out");
    case ENDING_TOO_LARGE:
        return fail_or_retry(decision, "too_large");
    case ENDING_NOT_SPAWNED:
        if (!run_lacked_resources(seen))
            return fail_or_retry(decision, "not_started");
        decision->history.running_since = 0;
        return park(STATE_QUEUED, SECOND, "no_resources");
    case ENDING_WITHHELD:
        decision->history.running_since = 0;
        return cancelled ? cancel() : park(STATE_QUEUED, 0, NULL);
    case ENDING_INTERRUPTED:
        record_run(decision, cancelled ? "cancelled" : "interrupted", NULL);
        decision->history.cut_off = !cancelled;
        return run_if_safe(decision);
    case ENDING_DNS_FAILED:
    case ENDING_ADDRESS_REFUSED:
    case ENDING_CONNECT_FAILED:
    case ENDING_TLS_FAILED:
    case ENDING_DISCONNECTED:
    case ENDING_TRUNCATED:
        break;
    }
    abort(); /* Only a call ends like that. */
}

static struct step resend(struct decision *decision)
{
    struct history *history = &decision->history;

    if (decision->task->cancel_requested)
        return step_refuse("not_possible", "a cancel was requested; confirm or abandon the task");
    if (task_is_overdue(decision->task, decision->event->wall))
        return step_refuse("not_possible", "its deadline has passed; confirm or abandon the task");
    if (decision->command == NULL)
        return step_refuse("not_possible", "this daemon's settings do not let the tenant run the command");
    if (!may_repeat(decision) && !decision->event->resolution.force)
        return step_refuse(
            "unsafe", history->restored
                          ? "the store was restored, so the command may have run or been cancelled since"
                          : "the command is not idempotent, or was not, and may already have had its effect");
    history->cut_off = history->restored = false;
    return park(STATE_QUEUED, event_until_scheduled(decision->event, decision->task), NULL);
}

static struct step resolve(struct decision *decision)
{
    const struct resolution *resolution = &decision->event->resolution;
    const char *stale = attempts_add_resolution(&decision->history.attempts, decision->event);

    if (stale != NULL)
        return step_refuse("stale", stale);

    switch (resolution->action) {
    case RESOLVE_CONFIRM:
        return step_succeed(string_copy(resolution->reference));
    case RESOLVE_ABANDON:
        if (decision->task->cancel_requested)
            return cancel();
        return step_fail("abandoned", string_copy(decision->history.restored
                                                      ? "the store was restored, and the task then abandoned"
                                                      : "the run was cut off and then abandoned"));
    case RESOLVE_REJECT:
        return step_refuse("not_possible", "a command cannot be rejected; confirm, abandon or resend it");
    case RESOLVE_QUERY:
        return step_refuse("not_possible", "a command cannot be queried; confirm, abandon or resend it");
    case RESOLVE_RESEND:
        break;
    }
    return resend(decision);
}

static struct step choose(struct decision *decision)
{
    switch (decision->event->type) {
    case EVENT_START:
        return run(decision);
    case EVENT_RESUMED:
        catch_up(decision);
        return run_if_safe(decision);
    case EVENT_OBSERVED:
        return after_run(decision);
    case EVENT_RESOLVE:
        catch_up(decision);
        return resolve(decision);
    case EVENT_CALLBACK: /* Only deliveries get one. */
        break;
    }
    abort();
}

static struct step decide(const struct task *task, const struct task_event *event)
{
    const struct command *command = catalog_command_for(event->catalog, task->tenant, task->draft.command);

    if (command == NULL && event->type != EVENT_RESOLVE)
        abort(); /* Such a task gets no slot. */

    struct decision decision = { task, event, command,
                                 history_read(task->progress, command != NULL && command->idempotent) };
    struct step step = choose(&decision);

    if (step.type != STEP_REFUSE && !step.opens)
        step.progress = history_write(&decision.history);
    attempts_free(&decision.history.attempts);
    return step;
}

static struct opening open_run(const char *target, const struct task_event *event)
{
    struct history history = { 0 };

    note_run(&history, catalog_command(event->catalog, target), event);
    return (struct opening){ .progress = history_write(&history),
                             .doubtful = !history.idempotent,
                             .unrepeatable = !history.idempotent };
}

static void describe(struct buffer *out, const struct task *task, const struct catalog *catalog)
{
    struct history history = history_read(task->progress, false);

    (void)catalog;
    if (task->state != STATE_RUNNING)
        notice_crash(&history);
    if (history.attempts.count > 0)
        attempts_put_list(out, &history.attempts, "attempts");
    attempts_free(&history.attempts);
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
