#include "test/unit/delivery_story.h"

#include <stdlib.h>
#include <string.h>

#include "base/times.h"

#define ORDER(status) "{\"order_id\": 7, \"supplier_order_id\": \"S-1\", \"status\": \"" status "\"}"

static struct settings *first_settings, *other_settings;

static void finish_timers(struct trial *trial)
{
    while (trial_is_doing(trial, ACTION_TIMER)) {
        trial->now += trial->step.action.duration;
        trial_observe(trial, (struct observation){ .ending = ENDING_COMPLETE });
    }
}

static void finish_waits(struct trial *trial)
{
    for (finish_timers(trial); trial_is_doing(trial, ACTION_FIND_CONTROL); finish_timers(trial))
        trial_offer_control(trial, false);
}

static void answer(struct trial *trial, const char *reply)
{
    static const struct {
        const char *name;
        enum ending ending;
        bool sent;
        int status;
        const char *body;
    } replies[] = {
        { "ok", ENDING_COMPLETE, true, 200, ORDER("confirmed") },
        { "no", ENDING_COMPLETE, true, 200, ORDER("rejected") },
        { "busy", ENDING_COMPLETE, true, 200, ORDER("pending") },
        { "shown", ENDING_COMPLETE, true, 200, TRIAL_CONTROL_REPLY },
        { "page", ENDING_COMPLETE, true, 404, "404 page not found" },
        { "noroute", ENDING_COMPLETE, true, 404, "{\"message\": \"no route\"}" },
        { "huge", ENDING_TOO_LARGE, true, 200, "<html>" },
        { "lost", ENDING_DISCONNECTED, true, 0, "" },
        { "silent", ENDING_TIMED_OUT, true, 0, "" },
        { "drip", ENDING_TIMED_OUT, true, 200, "" },
        { "cut", ENDING_INTERRUPTED, true, 0, "" },
        { "closed", ENDING_CONNECT_FAILED, false, 0, "" },
        { "withheld", ENDING_WITHHELD, false, 0, "" },
    };
    char *rest;
    struct observation seen = { .sent = true,
                                .status = (int)strtol(reply, &rest, 10),
                                .output = span_of("") };

    if (*rest == '+') /* 429+1h */
        duration_parse(span_of(rest + 1), &seen.retry_after);
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        if (strcmp(reply, replies[i].name) == 0)
            seen = (struct observation){ .ending = replies[i].ending,
                                         .sent = replies[i].sent,
                                         .status = replies[i].status,
                                         .output = span_of(replies[i].body) };

    usec limit = trial->step.action.duration;
    usec took = seen.ending != ENDING_TIMED_OUT ? MILLISECOND : seen.status == 0 ? 3 * SECOND : limit;

    trial->now += took < limit ? took : limit;
    if (strcmp(reply, "crash") == 0)
        trial_crash(trial);
    else
        trial_observe(trial, seen);
}

static bool play_call(struct trial *trial, const char *word)
{
    static const char *const calls[] = { [CALL_SEND] = "send:",
                                         [CALL_QUERY] = "query:",
                                         [CALL_PRECHECK] = "precheck:",
                                         [CALL_CONTROL] = "control:" };
    const char *reply;

    if (trial->task->state != STATE_RUNNING && trial->task->started_at == 0)
        trial_claim(trial);
    finish_timers(trial);
    if (trial_is_doing(trial, ACTION_FIND_CONTROL) && string_after(word, "control:") != NULL)
        trial_offer_control(trial, true);
    if (trial_is_doing(trial, ACTION_FIND_CONTROL) && (reply = string_after(word, "search:")) != NULL) {
        answer(trial, reply);
        return true;
    }
    finish_waits(trial);

    if (trial_is_doing(trial, ACTION_GET_TOKEN) && (reply = string_after(word, "token:")) != NULL) {
        trial->has_token = strcmp(reply, "ok") == 0;
        answer(trial, reply);
        return true;
    }

    bool paces = trial_is_doing(trial, ACTION_PACE);
    reply = string_after(word, paces ? "pace:" : calls[trial->step.action.call]);
    if (trial->task->state != STATE_RUNNING || trial_is_doing(trial, ACTION_GET_TOKEN) || reply == NULL)
        return false;
    trial->throttled &= !paces;
    answer(trial, reply);
    return true;
}

static bool play_resolution(struct trial *trial, const char *word)
{
    const char *expected = strchr(word, '='), *attempt = strchr(word, '@');
    struct resolution resolution = { .force = strchr(word, '!') != NULL,
                                     .has_attempt = attempt != NULL,
                                     .attempt = attempt ? strtol(attempt + 1, NULL, 10) : 0 };

    finish_waits(trial);
    for (resolution.action = RESOLVE_CONFIRM; resolution.action <= RESOLVE_RESEND; resolution.action++) {
        if (trial->task->state == STATE_UNKNOWN &&
            string_after(word, resolve_action_name(resolution.action))) {
            const char *code = trial_resolve(trial, resolution);

            return expected ? span_is(span_of(code), expected + 1) : code == NULL;
        }
    }
    return false;
}

static bool play_callback(struct trial *trial, const char *word)
{
    struct span expected = span_of(word), status = span_cut(&expected, '=');
    char *body =
        string_format("{\"idempotency_key\": \"%s\", \"supplier_order_id\": \"S-1\", \"status\": \"%.*s\"}",
                      trial_shows(trial, "/key"), (int)status.size, status.at);
    const char *code = trial_call_back(trial, body);

    free(body);
    return expected.at ? span_is(span_of(code), expected.at) : code == NULL;
}

static void store_progress(struct trial *trial, const char *text)
{
    struct buffer progress = { 0 };

    for (const char *mark; (mark = strstr(text, "NOW")) != NULL; text = mark + strlen("NOW")) {
        buffer_add(&progress, text, (size_t)(mark - text));
        buffer_add_integer(&progress, trial->now);
    }
    buffer_add_string(&progress, text);
    for (char *quote = progress.bytes; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    free(trial->task->progress);
    trial->task->progress = buffer_take(&progress);
    trial->task->state = STATE_UNKNOWN;
}

/* What happens around the delivery. */
static bool play_circumstance(struct trial *trial, const char *word)
{
    const char *step = string_after(word, "clock");
    usec span;

    if (word[0] == '+' && duration_parse(span_of(word + 1), &span))
        trial->now += span;
    else if (step != NULL && duration_parse(span_of(step + 1), &span))
        trial_step_clock(trial, step[0] == '-' ? -span : span);
    else if (strcmp(word, "change") == 0)
        trial->settings = other_settings;
    else if (strcmp(word, "back") == 0)
        trial->settings = first_settings;
    else if (strcmp(word, "unmap") == 0)
        trial->settings->catalog.suppliers->loopback = false;
    else if (strcmp(word, "leave") == 0)
        trial->leaving = LEAVING_FOR_STOP;
    else if (strcmp(word, "throttle") == 0)
        trial->throttled = true;
    else if (strcmp(word, "expire") == 0)
        trial->has_token = false;
    else
        return false;
    return true;
}

static bool play_word(struct trial *trial, const char *word)
{
    if (string_after(word, "stored") != NULL) {
        store_progress(trial, word + strlen("stored"));
        return true;
    }
    if (string_after(word, "told:") != NULL)
        return play_callback(trial, word + strlen("told:"));
    if (strchr(word, ':') != NULL)
        return play_call(trial, word);
    if (strcmp(word, "park") == 0) {
        finish_waits(trial);
        if (trial->task->due_at == 0)
            return false;
        trial_claim(trial);
    } else if (strcmp(word, "start") == 0) {
        trial_claim(trial);
    } else if (strcmp(word, "wait") == 0) {
        finish_timers(trial);
    } else if (strcmp(word, "offer") == 0) {
        trial_offer_control(trial, true);
    } else if (strcmp(word, "cancel") == 0) {
        trial_cancel(trial);
    } else if (strcmp(word, "rewind") == 0) {
        trial_rewind(trial);
    } else if (strcmp(word, "later") == 0) {
        trial_redraft(trial, "\"order_id\":\"7\",\"delay\":\"1h\"");
    } else if (strcmp(word, "anonymous") == 0) {
        trial_redraft(trial, "\"payload\":1");
    } else if (strcmp(word, "retry") == 0) {
        finish_waits(trial);
        trial_retry(trial);
    } else {
        return play_circumstance(trial, word) || play_resolution(trial, word);
    }
    return true;
}

const char *story_play(struct trial *trial, const char *words)
{
    for (const char *at = words; *at != '\0'; at += strspn(at, " ")) {
        if (strncmp(at, "=> ", 3) == 0)
            return at + 3;

        char *word = span_copy((struct span){ at, strcspn(at, " ") });
        cr_assert(play_word(trial, word), "%s\n  cannot go on at \"%s\": %s %s", words, at,
                  state_name(trial->task->state), trial->task->progress);
        at += strlen(word);
        free(word);
    }
    return "";
}

void story_begin(struct trial *trial, const char *supplier)
{
    struct span other = span_of(supplier);
    char *first = span_copy(span_cut(&other, THEN[0]));

    first_settings = trial_settings(first);
    other_settings = trial_settings(other.at ? other.at : first);
    trial_begin(trial, first_settings);
    free(first);
}

void story_end(struct trial *trial)
{
    trial_end(trial);
    settings_free(first_settings);
    settings_free(other_settings);
}

void stories_check(const struct story *stories, size_t count)
{
    for (const struct story *story = stories; story < stories + count; story++) {
        struct trial trial;
        struct buffer seen = { 0 };

        story_begin(&trial, story->supplier);
        const char *expected = story_play(&trial, story->words);
        finish_waits(&trial);

        buffer_add_string(&seen, trial_needs_person(&trial) ? "person" : state_name(trial.task->state));
        if (trial.task->error_code != NULL)
            buffer_printf(&seen, "(%s)", trial.task->error_code);
        buffer_printf(&seen, " %s", trial_shows(&trial, "/outcome"));
        if (*trial_shows(&trial, "/reason") != '\0')
            buffer_printf(&seen, " %s", trial_shows(&trial, "/reason"));
        cr_expect_str_eq(seen.bytes, expected, "%s\n  ends as: %s", story->words, seen.bytes);
        buffer_free(&seen);
        story_end(&trial);
    }
}
