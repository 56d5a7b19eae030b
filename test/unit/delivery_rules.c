/* The rules of a delivery as stories. A story has every step that the delivery takes, and no other:
 *
 *     send:201 query:404 precheck:lost   it makes this call, and this is what it sees
 *     park                               it gives up its slot, and gets one again when it is due
 *     +5m                                time passes
 *     cancel unmap remove leave retry    what others do to it
 *     abandon resend! query=unsafe       a person resolves it; "!" is force, "=" the refusal
 *
 * Waits within a round go unsaid. After "=>" stand the state, the outcome and the reason. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/times.h"
#include "test/unit/delivery_trial.h"

TestSuite(delivery_rules, .timeout = 60);

#define ASKS "query_url = http://127.0.0.1/orders/{key}\n"
#define CHECKS "precheck_url = http://127.0.0.1/wanted/{order_id}\n"
#define REMEMBERS "key_retention = forever\n"
#define ONE_ROUND "retry_schedule =\n"
#define TWO_ROUNDS "retry_schedule = 1m\n"
#define WEBHOOK "contract = webhook\n"

#define ORDER(status) "{\"order_id\": 7, \"supplier_order_id\": \"S-1\", \"status\": \"" status "\"}"

struct story {
    const char *supplier, *words;
};

static void finish_waits(struct trial *trial)
{
    while (trial->task->state == STATE_RUNNING && trial->step.action.type == ACTION_TIMER) {
        trial->now += trial->step.action.duration;
        trial_observe(trial, (struct observation){ .ending = ENDING_COMPLETE });
    }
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
    static const char *const calls[] = {
        [CALL_SEND] = "send:", [CALL_QUERY] = "query:", [CALL_PRECHECK] = "precheck:"
    };

    if (trial->task->state == STATE_QUEUED && trial->task->starts == 0)
        trial_claim(trial);
    finish_waits(trial);

    const char *call = calls[trial->step.action.call];
    if (trial->task->state != STATE_RUNNING || strncmp(word, call, strlen(call)) != 0)
        return false;
    answer(trial, word + strlen(call));
    return true;
}

static bool play_resolution(struct trial *trial, const char *word)
{
    static const char *const actions[] = { [RESOLVE_CONFIRM] = "confirm",
                                           [RESOLVE_ABANDON] = "abandon",
                                           [RESOLVE_QUERY] = "query",
                                           [RESOLVE_RESEND] = "resend" };
    const char *expected = strchr(word, '=');

    finish_waits(trial);
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (trial->task->state == STATE_UNKNOWN && strncmp(word, actions[i], strlen(actions[i])) == 0) {
            const char *code = trial_resolve(trial, (enum resolve_action)i, strchr(word, '!') != NULL);

            return expected ? span_is(span_of(code), expected + 1) : code == NULL;
        }
    }
    return false;
}

static bool play_word(struct trial *trial, const char *word)
{
    usec span;

    if (strchr(word, ':') != NULL)
        return play_call(trial, word);
    if (strcmp(word, "park") == 0) {
        finish_waits(trial);
        if (trial->task->due_at == 0)
            return false;
        trial_claim(trial);
    } else if (strcmp(word, "start") == 0) {
        trial_claim(trial);
    } else if (word[0] == '+' && duration_parse(span_of(word + 1), &span)) {
        trial->now += span;
    } else if (strcmp(word, "cancel") == 0) {
        trial_cancel(trial);
    } else if (strcmp(word, "unmap") == 0) {
        trial->settings->catalog.suppliers->loopback = false;
    } else if (strcmp(word, "remove") == 0) {
        trial->settings->catalog.suppliers->name[0] = '_';
    } else if (strcmp(word, "leave") == 0) {
        trial->leaving = LEAVING_FOR_STOP;
    } else if (strcmp(word, "retry") == 0) {
        trial_retry(trial);
    } else {
        return play_resolution(trial, word);
    }
    return true;
}

/* Plays up to the "=>" or the end, and returns what follows. */
static const char *play(struct trial *trial, const char *words)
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

static void begin(struct trial *trial, const char *supplier)
{
    trial_begin(trial, trial_settings(supplier));
}

static void end(struct trial *trial)
{
    trial_end(trial);
    settings_free(trial->settings);
}

static void check_stories(const struct story *stories, size_t count)
{
    for (const struct story *story = stories; story < stories + count; story++) {
        struct trial trial;
        struct buffer seen = { 0 };

        begin(&trial, story->supplier);
        const char *expected = play(&trial, story->words);
        finish_waits(&trial);

        buffer_add_string(&seen, trial_needs_person(&trial) ? "person" : state_name(trial.task->state));
        if (trial.task->error_code != NULL)
            buffer_printf(&seen, "(%s)", trial.task->error_code);
        buffer_printf(&seen, " %s", trial_shows(&trial, "/outcome"));
        if (*trial_shows(&trial, "/reason") != '\0')
            buffer_printf(&seen, " %s", trial_shows(&trial, "/reason"));
        cr_expect_str_eq(seen.bytes, expected, "%s\n  ends as: %s", story->words, seen.bytes);
        buffer_free(&seen);
        end(&trial);
    }
}

#define STORIES(name, ...)                                                                                   \
    Test(delivery_rules, name)                                                                               \
    {                                                                                                        \
        static const struct story stories[] = { __VA_ARGS__ };                                               \
        check_stories(stories, COUNT_OF(stories));                                                           \
    }

/* clang-format off */
STORIES(without_doubt,
    { "", "=> Queued PENDING" },
    { "", "start => Running UNKNOWN" },
    { "", "send:ok => Succeeded CONFIRMED" },
    { "", "send:422 => Failed(rejected) REJECTED rejected" },
    { "", "send:no => Failed(rejected) REJECTED rejected" },
    { "", "send:closed send:429 => Queued PENDING http_429" },
    { "", "send:closed send:closed park send:ok => Succeeded CONFIRMED" },
    { TWO_ROUNDS, "send:401 send:401 park send:closed send:closed => Failed(undelivered) NOT_DELIVERED connect_failed" },
    { "", "send:429 send:lost => person UNKNOWN disconnected" })

STORIES(the_query_comes_first,
    { ASKS REMEMBERS, "send:lost query:ok => Succeeded CONFIRMED" },
    { ASKS REMEMBERS, "send:500 query:503 query:busy query:lost => Unknown UNKNOWN accepted" },
    { ASKS REMEMBERS ONE_ROUND, "send:silent query:silent query:silent query:silent => person UNKNOWN read_timeout" },
    { ASKS, "send:202 query:busy query:busy query:busy park query:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND, "send:drip park query:ok => Succeeded CONFIRMED" },
    { "query_url = http://127.0.0.1/{reference}\nsettle = 1ms", "send:lost => person UNKNOWN disconnected" },
    { "query_url = http://127.0.0.1/{reference}", "send:busy query:ok => Succeeded CONFIRMED" })

STORIES(absence_can_mean_nothing,
    { ASKS REMEMBERS TWO_ROUNDS "settle = 1s", "send:202 query:404 park query:404 => person UNKNOWN accepted" },
    { ASKS REMEMBERS TWO_ROUNDS "settle = 1s", "send:lost query:busy query:404 park query:404 => person UNKNOWN accepted" },
    { ASKS TWO_ROUNDS "key_retention = 30s\nsettle = 25s", "send:lost query:404 park query:404 => person UNKNOWN key_expired" },
    { ASKS TWO_ROUNDS, "send:lost query:404 +7d park query:404 => person UNKNOWN absent" })

STORIES(a_remembered_key_allows_a_resend,
    { ASKS REMEMBERS, "send:lost query:404 send:ok => Succeeded CONFIRMED" },
    { REMEMBERS, "send:lost send:lost park send:ok => Succeeded CONFIRMED" },
    { REMEMBERS, "send:202 send:ok => Succeeded CONFIRMED" },
    { ASKS REMEMBERS, "send:lost query:404 send:429 query:404 park query:404 send:ok => Succeeded CONFIRMED" },
    { "key_retention = 11s", "send:lost send:ok => Succeeded CONFIRMED" },
    { "key_retention = 10s", "send:lost => person UNKNOWN key_expired" },
    { "key_retention = 11s\nsettle = 1s", "send:lost => person UNKNOWN key_expired" },
    { "key_retention = 1h", "send:lost send:lost +1h park => person UNKNOWN key_expired" },
    { "key_retention = 1h", "send:closed send:closed +1h park send:lost => person UNKNOWN key_expired" },
    { "", "send:lost => person UNKNOWN disconnected" })

STORIES(a_settled_absence_ends_the_doubt,
    { ASKS "settle = 1s", "send:lost query:404 query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS "settle = 1s", "send:lost query:404 query:404 send:422 => Failed(rejected) REJECTED rejected" },
    { ASKS "settle = 30s\n" TWO_ROUNDS, "send:lost query:404 park query:404 send:closed send:closed => Failed(undelivered) NOT_DELIVERED connect_failed" },
    { ASKS "settle = 1s\nmax_sends = 1", "send:lost query:404 query:404 => Queued PENDING absent" },
    /* The query ended when settled, but did not start so. */
    { ASKS "settle = 1s", "send:lost +2s query:404 query:ok => Succeeded CONFIRMED" },
    /* An interrupted send ends a window after the takeover. */
    { ASKS "settle = 1s", "send:crash park query:404 park query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS "settle = 1s", "start leave send:cut park query:404 => Unknown UNKNOWN absent" })

STORIES(little_else_ends_doubt,
    { ASKS, "send:lost query:no => Failed(rejected) REJECTED rejected" },
    { ASKS, "send:202 query:no => Failed(rejected) REJECTED rejected" },
    { ASKS REMEMBERS, "send:lost query:404 send:422 query:no => Unknown UNKNOWN rejected" },
    { ASKS REMEMBERS "settle = 1s", "send:lost query:404 send:lost query:no query:no => Failed(rejected) REJECTED rejected" },
    { REMEMBERS ONE_ROUND, "send:lost send:422 => person UNKNOWN disconnected" },
    { REMEMBERS ONE_ROUND, "send:lost send:no => person UNKNOWN disconnected" },
    { REMEMBERS ONE_ROUND, "send:lost send:429 => person UNKNOWN disconnected" },
    { REMEMBERS ONE_ROUND, "send:lost send:closed => person UNKNOWN disconnected" })

STORIES(a_cancel_stops_sends_but_not_queries,
    { "", "cancel => Cancelled NOT_DELIVERED" },
    { "", "start cancel send:withheld => Cancelled NOT_DELIVERED withheld" },
    { "", "start cancel send:closed => Cancelled NOT_DELIVERED connect_failed" },
    { "", "start cancel send:ok => Succeeded CONFIRMED" },
    { REMEMBERS, "start cancel send:lost => person UNKNOWN disconnected" },
    { ASKS REMEMBERS, "start cancel send:lost query:404 park query:ok => Succeeded CONFIRMED" },
    { ASKS "settle = 1s", "start cancel send:lost query:404 park query:404 => Cancelled NOT_DELIVERED absent" },
    { ASKS, "start cancel send:crash => Unknown UNKNOWN interrupted" })

STORIES(withdrawal_stops_sends_but_not_queries,
    { "", "unmap start => Failed(withdrawn) NOT_DELIVERED withdrawn" },
    { "", "send:429 send:429 remove park => Failed(withdrawn) NOT_DELIVERED withdrawn" },
    { ASKS REMEMBERS TWO_ROUNDS, "send:lost unmap query:404 park query:404 => person UNKNOWN withdrawn" },
    { ASKS, "send:crash unmap park query:ok => Succeeded CONFIRMED" },
    { ASKS, "send:crash remove park => person UNKNOWN supplier_removed" },
    { CHECKS, "send:429 precheck:204 send:ok => Succeeded CONFIRMED" },
    { CHECKS, "send:429 precheck:410 => Failed(withdrawn) NOT_DELIVERED withdrawn" },
    { CHECKS, "send:429 precheck:500 => Queued PENDING precheck_wait" },
    { CHECKS, "send:429 precheck:closed park precheck:200 send:429 precheck:200 send:ok => Succeeded CONFIRMED" },
    { CHECKS REMEMBERS, "send:lost precheck:409 => person UNKNOWN withdrawn" },
    { CHECKS ASKS REMEMBERS, "send:lost query:404 precheck:403 park query:404 park query:ok => Succeeded CONFIRMED" })

STORIES(rounds_end_but_a_takeover_gets_its_query,
    { ASKS ONE_ROUND, "send:crash park query:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND REMEMBERS, "send:crash park query:404 => person UNKNOWN absent" },
    { ASKS ONE_ROUND, "send:crash park query:crash park query:crash park query:crash park => person UNKNOWN interrupted" },
    { TWO_ROUNDS REMEMBERS, "send:crash park send:crash park => person UNKNOWN interrupted" },
    { ONE_ROUND, "start leave send:withheld park send:withheld park send:ok => Succeeded CONFIRMED" },
    { ONE_ROUND, "start leave send:closed park send:closed => Failed(undelivered) NOT_DELIVERED connect_failed" },
    /* No room is left for a second send. */
    { REMEMBERS "window = 7s", "send:silent => Unknown UNKNOWN read_timeout" },
    /* A window that fits only the send does not starve it. */
    { ASKS CHECKS REMEMBERS "max_sends = 1", "send:lost query:404 park query:404 precheck:200 send:ok => Succeeded CONFIRMED" })

STORIES(webhooks_are_sent_at_least_once,
    { WEBHOOK, "send:204 => Succeeded CONFIRMED" },
    { WEBHOOK, "send:500 park send:410 => Failed(rejected) REJECTED rejected" },
    { WEBHOOK, "send:lost => Queued UNKNOWN disconnected" },
    { WEBHOOK, "send:crash park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK, "send:crash cancel => Cancelled UNKNOWN interrupted" },
    { WEBHOOK, "send:closed cancel => Cancelled NOT_DELIVERED connect_failed" },
    { WEBHOOK, "send:lost remove park => Failed(withdrawn) UNKNOWN withdrawn" },
    { WEBHOOK TWO_ROUNDS, "send:lost park send:closed => Failed(gave_up) UNKNOWN connect_failed" },
    { WEBHOOK ONE_ROUND, "send:closed => Failed(gave_up) NOT_DELIVERED connect_failed" },
    { WEBHOOK ONE_ROUND, "send:500 retry send:200 => Succeeded CONFIRMED" })

STORIES(a_person_needs_force_to_take_a_risk,
    { "", "send:lost confirm => Succeeded CONFIRMED" },
    { "", "send:lost +7d abandon=unsafe abandon! => Failed(abandoned) NOT_DELIVERED abandoned" },
    { "settle = 1m", "send:lost abandon=unsafe +1m abandon => Failed(abandoned) NOT_DELIVERED abandoned" },
    { "settle = 1m", "send:202 +7d abandon=unsafe => person UNKNOWN accepted" },
    { "settle = 1m", "send:crash +7d abandon=unsafe park +69s abandon=unsafe +1s abandon => Failed(abandoned) NOT_DELIVERED abandoned" },
    { "settle = 1m", "send:lost +7d query=not_possible resend=unsafe resend! park send:ok => Succeeded CONFIRMED" },
    { "", "send:lost resend! park send:lost => person UNKNOWN disconnected" },
    { "", "send:lost resend! park send:crash park => person UNKNOWN interrupted" },
    { "", "send:lost cancel resend!=not_possible => person UNKNOWN disconnected" },
    { "", "send:lost unmap resend!=not_possible => person UNKNOWN disconnected" },
    { REMEMBERS ONE_ROUND, "send:lost send:lost resend park send:lost => person UNKNOWN disconnected" },
    { ONE_ROUND "key_retention = 1h", "send:lost send:lost resend +1h park => person UNKNOWN key_expired" },
    { ASKS ONE_ROUND, "send:lost query:404 resend! park query:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND, "send:lost query:404 resend! park query:busy query:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND "max_sends = 1", "send:lost query:404 resend! park query:silent send:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND "settle = 1m", "send:lost query:404 +1m query park query:404 => Failed(undelivered) NOT_DELIVERED absent" },
    { ASKS TWO_ROUNDS, "send:lost query:404 query park query:404 park query:404 => person UNKNOWN absent" })

STORIES(a_retry_knows_what_its_key_has_been_through,
    { ASKS, "send:lost query:404 abandon! retry query:ok => Succeeded CONFIRMED" },
    { ASKS, "send:lost query:404 abandon! retry query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS, "send:202 query:404 abandon! retry query:busy query:busy query:busy => Unknown UNKNOWN accepted" },
    { "query_url = http://127.0.0.1/orders/{order_id}", "send:422 retry send:lost query:no query:ok => Succeeded CONFIRMED" },
    { "settle = 1m", "send:lost +1m abandon retry start => person UNKNOWN disconnected" },
    { "", "send:lost abandon! retry send:422 => person UNKNOWN disconnected" },
    { ONE_ROUND "key_retention = 1h", "send:429 send:429 +1h retry send:lost => person UNKNOWN key_expired" },
    { ONE_ROUND "key_retention = 1h", "send:closed send:closed +1h retry send:lost send:ok => Succeeded CONFIRMED" })
/* clang-format on */

Test(delivery_rules, a_retry_keeps_the_key_unless_it_was_rejected)
{
    struct trial trial;

    begin(&trial, ONE_ROUND);
    char *key = string_copy(trial_shows(&trial, "/key"));
    play(&trial, "send:429 send:429 retry cancel retry start");
    cr_expect_str_eq(trial.step.action.key, key);
    play(&trial, "send:422 retry start");
    cr_expect_str_neq(trial.step.action.key, key);
    free(key);
    end(&trial);
}

Test(delivery_rules, waits_follow_the_schedule_and_retry_after)
{
    static const struct {
        const char *words;
        usec least, most;
    } waits[] = {
        { "send:429 send:429", 5 * SECOND, 6 * SECOND },
        { "send:429 send:429 park send:429 send:429", 30 * SECOND, 36 * SECOND },
        { "send:429+1h", HOUR, HOUR },
        { "send:429+7d", DAY, DAY },
        { "send:503+1h", HOUR, HOUR },
        { "send:503+1h query", HOUR, HOUR },
        { "send:500+1h query:404", 5 * SECOND, 6 * SECOND },
    };

    for (size_t i = 0; i < 2 * COUNT_OF(waits); i++) {
        struct trial trial;

        begin(&trial, ASKS);
        trial.dice = i % 2 == 0 ? 0 : 999;
        play(&trial, waits[i / 2].words);

        usec wait = trial.task->due_at - trial.now;
        cr_expect(wait >= waits[i / 2].least && wait <= waits[i / 2].most, "%s", waits[i / 2].words);
        end(&trial);
    }
}

Test(delivery_rules, the_log_keeps_its_first_and_latest_attempts)
{
    struct trial trial;

    begin(&trial, ASKS ONE_ROUND);
    play(&trial, "send:lost query:404");
    for (int i = 0; i < 200; i++)
        play(&trial, "query park query:404");
    play(&trial, "confirm");

    cr_expect(strlen(trial.task->progress) < 8192);
    cr_expect_str_eq(trial_shows(&trial, "/attempts/0/reason"), "disconnected");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/47/number"), "403");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/47/actor"), "shop");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/48"), "");
    end(&trial);
}

Test(delivery_rules, unreadable_progress_is_doubt)
{
    struct trial trial;

    begin(&trial, "");
    play(&trial, "send:429 send:429");
    trial.task->progress[0] = '?';
    play(&trial, "park");
    cr_expect(trial_needs_person(&trial));
    end(&trial);
}
