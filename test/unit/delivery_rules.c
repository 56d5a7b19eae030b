/* The rules of a delivery while nothing around it changes. */
#include <stdlib.h>
#include <string.h>

#include "test/unit/delivery_story.h"

TestSuite(delivery_rules, .timeout = 60);

#define STORIES(...) STORIES_OF(delivery_rules, __VA_ARGS__)

#define BY_REFERENCE "query_url = http://127.0.0.1/{reference}\n"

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
    { BY_REFERENCE SETTLES, "send:lost => person UNKNOWN disconnected" },
    { "query_url = http://127.0.0.1/\nheader.Order = {reference}\n" SETTLES, "send:lost => person UNKNOWN disconnected" },
    { ASKS "header.Order = {reference}", "send:lost query:ok => Succeeded CONFIRMED" },
    { BY_REFERENCE, "send:busy query:ok => Succeeded CONFIRMED" })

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
    /* The refusal of a resend has a reference of its own, by which the first order cannot be found. */
    { BY_REFERENCE REMEMBERS SETTLES ONE_ROUND, "send:lost send:no => person UNKNOWN disconnected" },
    /* A forced send may be refused because the first has made an order, and a query shows only one of the two. */
    { ASKS SETTLES ONE_ROUND, "send:lost query:503 query:503 query:503 resend! park query:503 send:lost query:no => person UNKNOWN rejected" },
    { BY_REFERENCE SETTLES ONE_ROUND, "send:lost resend! park send:busy +1h park query:no => person UNKNOWN rejected" },
    { ASKS SETTLES ONE_ROUND, "send:lost query:503 query:503 query:503 resend! park query:503 send:lost query:503 query:503 query:503 +1h "
                              "abandon retry query:no => person UNKNOWN rejected" },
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
    { WEBHOOK, "send:huge => Succeeded CONFIRMED" },
    { WEBHOOK, "send:drip => Succeeded CONFIRMED" },
    { WEBHOOK, "send:500 park send:410 => Failed(rejected) REJECTED rejected" },
    { WEBHOOK, "send:lost => Queued UNKNOWN disconnected" },
    { WEBHOOK, "send:crash park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK, "send:crash cancel => Cancelled UNKNOWN interrupted" },
    { WEBHOOK, "send:closed cancel => Cancelled NOT_DELIVERED connect_failed" },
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

STORIES(a_person_may_record_a_refusal,
    { "", "send:lost reject=unsafe reject! => Failed(rejected) REJECTED rejected" },
    { SETTLES, "send:lost reject=unsafe +1s reject => Failed(rejected) REJECTED rejected" },
    { SETTLES, "send:202 +1h reject=unsafe => person UNKNOWN accepted" },
    { WEBHOOK, "rewind reject!=not_possible abandon => Failed(abandoned) NOT_DELIVERED abandoned" })

STORIES(a_stale_decision_does_nothing,
    { "", "send:lost resend! resend!=stale park send:lost resend!=stale abandon!=stale => person UNKNOWN disconnected" },
    { "", "send:lost resend!@1 resend!@1=stale park send:lost resend!@1=stale resend!@2=stale resend!@3 park send:ok => Succeeded CONFIRMED" },
    { "", "send:lost resend!@1 park send:202 abandon!@1=stale reject!@1=stale confirm@1=stale confirm => Succeeded CONFIRMED" },
    { "", "send:lost confirm@0=stale confirm@2=stale confirm@1 => Succeeded CONFIRMED" },
    { "", "send:crash confirm@0=stale confirm@1 => Succeeded CONFIRMED" },
    { ASKS, "send:lost query:404 park query:404 abandon!@1 => Failed(abandoned) NOT_DELIVERED abandoned" },
    { ASKS, "send:lost query:404 park query:busy query:busy query:busy resend!@2=stale abandon!@3 => Failed(abandoned) NOT_DELIVERED abandoned" },
    { ASKS, "send:lost query:404 query@2 abandon!@2=stale => Unknown UNKNOWN absent" },
    { REMEMBERS ONE_ROUND, "send:lost send:lost resend park send:lost resend! park send:ok => Succeeded CONFIRMED" })

STORIES(a_call_waits_for_the_rate,
    { ONE_ROUND, "start throttle send:429 wait +1h pace:ok send:ok => Succeeded CONFIRMED" },
    { ONE_ROUND, "start throttle send:429 pace:withheld park send:ok => Succeeded CONFIRMED" },
    { ONE_ROUND, "start throttle send:429 pace:cut park send:429 => Failed(undelivered) NOT_DELIVERED http_429" },
    { "", "start throttle send:429 wait cancel pace:cut => Cancelled NOT_DELIVERED http_429" },
    /* With one call a slot, it still gets through all that it must ask. */
    { ASKS CHECKS SETTLES ONE_ROUND "rate = 1/m", "start throttle send:lost pace:withheld +1m park throttle query:404 pace:withheld +1m park "
      "offer throttle control:shown pace:withheld +1m park throttle precheck:200 pace:withheld +1m park send:ok => Succeeded CONFIRMED" },
    /* But it does not act on an old answer. */
    { CHECKS, "start throttle send:429 pace:ok throttle precheck:200 pace:withheld +1h park park precheck:410 => Failed(withdrawn) NOT_DELIVERED withdrawn" })

STORIES(a_retry_knows_what_its_key_has_been_through,
    { ASKS, "send:lost query:404 abandon! retry query:ok => Succeeded CONFIRMED" },
    { ASKS, "send:lost query:404 abandon! retry query:404 => person UNKNOWN absent" },
    { ASKS, "send:202 query:404 abandon! retry query:busy query:busy query:busy => Unknown UNKNOWN accepted" },
    { "query_url = http://127.0.0.1/orders/{order_id}", "send:422 retry send:lost query:no query:ok => Succeeded CONFIRMED" },
    { "settle = 1m", "send:lost +1m abandon retry start => person UNKNOWN disconnected" },
    { "", "send:lost abandon! retry => Unknown UNKNOWN disconnected" },
    { "", "send:lost abandon! retry start => person UNKNOWN disconnected" },
    { "", "send:lost abandon! retry start resend=unsafe resend! park send:ok => Succeeded CONFIRMED" },
    { REMEMBERS ONE_ROUND, "send:lost send:lost abandon! retry start resend=unsafe => person UNKNOWN disconnected" },
    { ASKS SETTLES ONE_ROUND, "send:lost query:500 query:500 query:500 abandon! retry +1h query:404 => person UNKNOWN absent" },
    { ASKS SETTLES ONE_ROUND, "send:lost query:500 query:500 query:500 +1s abandon retry query:404 send:ok => Succeeded CONFIRMED" },
    { SETTLES, "send:lost abandon! retry +1h start abandon retry start => person UNKNOWN disconnected" },
    { "", "send:lost reject! retry send:ok => Succeeded CONFIRMED" },
    { CHECKS, "send:429 precheck:410 retry precheck:410 => Failed(withdrawn) NOT_DELIVERED withdrawn" },
    { CHECKS, "send:429 precheck:410 retry cancel retry precheck:200 send:ok => Succeeded CONFIRMED" },
    { CHECKS ONE_ROUND, "send:closed precheck:500 retry precheck:200 send:ok => Succeeded CONFIRMED" },
    { CHECKS, "cancel retry send:ok => Succeeded CONFIRMED" },
    { ONE_ROUND "key_retention = 1h", "send:429 send:429 +1h retry send:lost => person UNKNOWN key_expired" },
    { ONE_ROUND "key_retention = 1h", "send:closed send:closed +1h retry send:lost send:ok => Succeeded CONFIRMED" })
/* clang-format on */

Test(delivery_rules, a_retry_keeps_the_key_unless_it_was_rejected)
{
    struct trial trial;

    story_begin(&trial, ONE_ROUND);
    char *key = string_copy(trial_shows(&trial, "/key"));
    story_play(&trial, "send:429 send:429 retry cancel retry start");
    cr_expect_str_eq(trial.step.action.key, key);
    story_play(&trial, "send:422 retry start");
    cr_expect_str_neq(trial.step.action.key, key);
    free(key);
    story_end(&trial);
}

Test(delivery_rules, a_rejected_notice_gets_a_key_that_its_payload_does_not_change)
{
    struct trial trial;

    story_begin(&trial, WEBHOOK);
    trial_redraft(&trial, "\"priority\":0");
    trial.task->relation = RELATION_NOTICE;
    char *old = string_copy(trial_shows(&trial, "/key"));
    story_play(&trial, "send:410 retry");
    char *key = string_copy(trial_shows(&trial, "/key"));

    trial.task->draft.payload = span_of("{}");
    story_play(&trial, "start");
    cr_expect_str_eq(trial.step.action.key, key);
    cr_expect_str_neq(key, old);
    free(old);
    free(key);
    story_end(&trial);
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
        { "send:500+1h", HOUR, HOUR },
        { "send:202+1h", HOUR, HOUR },
        { "send:lost query:404+1h", HOUR, HOUR },
        { "send:429+1h cancel retry start", HOUR, HOUR },
    };

    for (size_t i = 0; i < 2 * COUNT_OF(waits); i++) {
        struct trial trial;

        story_begin(&trial, ASKS);
        trial.dice = i % 2 == 0 ? 0 : 999;
        story_play(&trial, waits[i / 2].words);

        usec wait = trial.task->due_at - trial.now;
        cr_expect(wait >= waits[i / 2].least && wait <= waits[i / 2].most, "%s", waits[i / 2].words);
        story_end(&trial);
    }
}

Test(delivery_rules, the_log_keeps_its_first_and_latest_attempts)
{
    struct trial trial;

    story_begin(&trial, ASKS ONE_ROUND);
    story_play(&trial, "send:lost query:404");
    for (int i = 0; i < 200; i++)
        story_play(&trial, i == 20 ? "resend! park query:404 send:lost query:404" : "query park query:404");
    story_play(&trial, "abandon!=stale confirm");

    cr_expect(strlen(trial.task->progress) < 8192);
    cr_expect_str_eq(trial_shows(&trial, "/attempts/0/reason"), "disconnected");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/47/number"), "405");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/47/actor"), "shop");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/48"), "");
    story_end(&trial);
}

Test(delivery_rules, a_query_does_not_bring_in_the_reference_of_a_refused_resend)
{
    struct trial trial;

    story_begin(&trial, ASKS ONE_ROUND);
    story_play(&trial, "send:lost query:404 resend! park query:404 send:no query:no");
    cr_expect(trial_needs_person(&trial));
    cr_expect_str_eq(trial_shows(&trial, "/reference"), "");
    story_play(&trial, "confirm");
    cr_expect_null(trial.task->result);
    story_end(&trial);
}

Test(delivery_rules, unreadable_progress_is_doubt)
{
    struct trial trial;

    story_begin(&trial, "");
    story_play(&trial, "send:429 send:429");
    trial.task->progress[0] = '?';
    story_play(&trial, "park");
    cr_expect(trial_needs_person(&trial));
    story_end(&trial);
}
