#include "task/attempts.h"

#include <string.h>
#include <sys/param.h>

enum { KEEPS_FIRST = 8, KEEPS_LAST = 40 };

/* Whether it changes what a person would decide, whatever came of it. */
static bool is_move(struct span action)
{
    return span_is(action, "send") || span_is(action, "run") || span_is(action, "resolve");
}

static struct buffer *next_in_list(struct attempts *attempts)
{
    if (attempts->list.size > 0)
        buffer_add_char(&attempts->list, ',');
    return &attempts->list;
}

/* For format 1, which kept only the list. A gap may hide anything. */
static void learn_from_list(struct attempts *attempts, const struct json *attempt, int64_t number)
{
    const struct json *action = json_member(attempt, "action");

    if (number > attempts->count + 1) {
        attempts->last_move = number - 1;
        attempts->forced_resend = true;
    }
    if (action != NULL && action->type == JSON_STRING &&
        is_move((struct span){ action->raw.at + 1, action->raw.size - 2 }))
        attempts->last_move = number;
    attempts->forced_resend |=
        json_is_text(json_member(attempt, "reason"), "resend") && json_member(attempt, "force") != NULL;
}

void attempts_read(struct attempts *attempts, const struct json *progress, const char *name)
{
    const struct json *list = json_member(progress, name);
    size_t length = 0, index = 0;

    *attempts = (struct attempts){ 0 };
    if (list == NULL)
        return;
    bool only_list = !json_integer(json_member(progress, "last_move"), &attempts->last_move);
    attempts->forced_resend = json_member(progress, "forced_resend") != NULL;

    JSON_EACH (attempt, list)
        length++;
    JSON_EACH (attempt, list) {
        int64_t number = 0;

        json_integer(json_member(attempt, "number"), &number);
        if (only_list)
            learn_from_list(attempts, attempt, number);
        attempts->count = MAX(number, attempts->count);
        if (index < KEEPS_FIRST || index + KEEPS_LAST >= length)
            buffer_add_span(next_in_list(attempts), attempt->raw);
        index++;
    }
}

void attempts_free(struct attempts *attempts)
{
    buffer_free(&attempts->list);
}

void attempts_put_list(struct buffer *out, const struct attempts *attempts, const char *name)
{
    json_add_name(out, name);
    buffer_add_char(out, '[');
    buffer_add_span(out, buffer_span(&attempts->list));
    buffer_add_char(out, ']');
}

void attempts_put_all(struct buffer *out, const struct attempts *attempts, const char *name)
{
    if (attempts->count == 0)
        return;
    json_put_integer(out, "last_move", attempts->last_move);
    if (attempts->forced_resend)
        json_put_bool(out, "forced_resend", true);
    attempts_put_list(out, attempts, name);
}

struct buffer *attempts_begin(struct attempts *attempts, const char *action, usec started_at)
{
    struct buffer *out = next_in_list(attempts);

    buffer_add_char(out, '{');
    json_put_integer(out, "number", ++attempts->count);
    json_put_text(out, "action", action);
    json_put_moment(out, "started_at", started_at);
    if (is_move(span_of(action)))
        attempts->last_move = attempts->count;
    return out;
}

static const char *why_stale(const struct attempts *attempts, const struct resolution *resolution)
{
    if ((!resolution->has_attempt || resolution->in_bulk) && resolution->force && attempts->forced_resend)
        return "the task has had a forced resend, so force now needs the number of its latest attempt";
    if (!resolution->has_attempt)
        return NULL;
    if (resolution->attempt < attempts->last_move)
        return "the task was sent, run, acknowledged or resolved after that attempt; look at it again";
    return resolution->attempt > attempts->count ? "the task has no such attempt; look at it again" : NULL;
}

const char *attempts_add_resolution(struct attempts *attempts, const struct task_event *event)
{
    const struct resolution *resolution = &event->resolution;
    const char *stale = why_stale(attempts, resolution);

    if (stale != NULL)
        return stale;

    struct buffer *out = attempts_begin(attempts, "resolve", event->wall);
    json_put_text(out, "reason", resolve_action_name(resolution->action));
    json_put_text(out, "actor", resolution->actor);
    json_put_text(out, "note", resolution->note);
    if (resolution->force)
        json_put_bool(out, "force", true);
    buffer_add_char(out, '}');
    attempts->forced_resend |= resolution->force && resolution->action == RESOLVE_RESEND;
    return NULL;
}
