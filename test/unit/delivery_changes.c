/* What may change between a send and its judgement: the settings, the clock, the store and the release. */
#include <stdlib.h>
#include <string.h>

#include "test/unit/delivery_story.h"

TestSuite(delivery_changes, .timeout = 60);

#define STORIES(...) STORIES_OF(delivery_changes, __VA_ARGS__)

#define MOVED "url = http://127.0.0.1/v2\n"

/* Progress as format 1 wrote it, or as the migration does. */
#define IN_FLIGHT "stored{'first_intent':NOW,'rounds':1,'round_sends':1,'round_began':NOW,'call_began':NOW} "
#define DOUBT(rest)                                                                                          \
    "stored{'first_intent':NOW,'doubts':1,'doubt_ended':NOW,'key_exposed':true,'reason':'absent'" rest "} "
#define LOG(status, rest)                                                                                    \
    ",'rounds':1,'attempts':1,'log':[{'number':1,'action':'send','status':" status "}" rest "]"
#define FORCED ",{'number':2,'action':'resolve','reason':'resend','force':true}"

/* clang-format off */
STORIES(another_url_proves_nothing,
    { ASKS SETTLES THEN MOVED ASKS SETTLES, "send:crash change +1h park query:404 +1h park query:404 => Unknown UNKNOWN terms_changed" },
    { ASKS SETTLES THEN MOVED ASKS SETTLES, "send:crash change park query:no => Unknown UNKNOWN terms_changed" },
    { ASKS SETTLES THEN MOVED ASKS SETTLES, "send:crash change park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES THEN MOVED ASKS SETTLES, "send:crash change park query:404 back +1h park query:404 send:ok => Succeeded CONFIRMED" },
    { REMEMBERS THEN MOVED REMEMBERS TWO_ROUNDS, "send:crash change park resend=unsafe => person UNKNOWN terms_changed" },
    { REMEMBERS THEN MOVED REMEMBERS, "send:crash change park back park send:ok => Succeeded CONFIRMED" },
    { REMEMBERS THEN MOVED REMEMBERS, "send:crash change resend! park send:ok => Succeeded CONFIRMED" },
    { SETTLES THEN MOVED SETTLES, "send:lost +1h change abandon=unsafe back abandon => Failed(abandoned) NOT_DELIVERED abandoned" },
    /* After a forced send elsewhere, neither place can speak for both. */
    { REMEMBERS THEN MOVED REMEMBERS, "send:crash change resend!@1 park send:lost back resend=unsafe => person UNKNOWN terms_changed" },
    { REMEMBERS THEN MOVED REMEMBERS, "send:crash change resend!@1 park send:crash back park => person UNKNOWN terms_changed" },
    /* Without doubt there are no terms. */
    { ASKS SETTLES THEN MOVED ASKS SETTLES, "send:429 send:429 change park send:lost query:404 query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES ONE_ROUND THEN MOVED ASKS SETTLES,
      "send:lost query:500 query:500 query:500 +1h abandon change retry query:404 => Unknown UNKNOWN terms_changed" })

STORIES(another_way_to_send_the_key_is_another_key,
    { REMEMBERS THEN REMEMBERS "header.X-Once = {key}", "send:crash change park => Unknown UNKNOWN terms_changed" },
    { REMEMBERS "header.A = {key}" THEN REMEMBERS "header.B = {key}", "send:crash change park => Unknown UNKNOWN terms_changed" },
    { REMEMBERS "header.A = {key}\nheader.B = {key}" THEN REMEMBERS "header.b = {key}\nheader.a = {key}\nheader.C = 1",
      "send:crash change park send:ok => Succeeded CONFIRMED" })

STORIES(another_contract_holds_what_is_in_doubt,
    { "" THEN WEBHOOK, "send:crash change park resend=unsafe => Unknown UNKNOWN terms_changed" },
    { "" THEN WEBHOOK ONE_ROUND, "send:crash change park resend!@1 park send:200 => Succeeded CONFIRMED" },
    { REMEMBERS THEN WEBHOOK, "send:crash change park back park send:ok => Succeeded CONFIRMED" },
    { "" THEN WEBHOOK, "send:429 send:429 change park send:lost park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK THEN REMEMBERS, "send:lost change park => Unknown UNKNOWN terms_changed" },
    { WEBHOOK THEN ASKS, "send:crash change park query:ok => Succeeded CONFIRMED" },
    { WEBHOOK THEN "", "send:lost change park back park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK THEN MOVED WEBHOOK, "send:lost change park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK THEN "", "anonymous change start => Queued PENDING terms_changed" },
    { WEBHOOK ONE_ROUND THEN ONE_ROUND, "anonymous change start park park back park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK THEN "", "anonymous send:lost change park resend!=not_possible => Unknown UNKNOWN terms_changed" })

STORIES(the_safer_span_counts,
    { "" THEN REMEMBERS, "send:crash change park resend=unsafe => person UNKNOWN terms_changed" },
    { ASKS THEN ASKS REMEMBERS, "send:crash change park query:404 => Unknown UNKNOWN terms_changed" },
    { REMEMBERS THEN "", "send:crash change park => person UNKNOWN key_expired" },
    { "key_retention = 1h" THEN REMEMBERS, "send:crash change park send:ok => Succeeded CONFIRMED" },
    { "key_retention = 1h" THEN REMEMBERS, "send:crash change +1h park => person UNKNOWN terms_changed" },
    { ASKS SETTLES "key_retention = 1h" THEN ASKS SETTLES, "send:crash change park query:500 query:500 query:500 +1h park query:404 => Unknown UNKNOWN key_expired" },
    { ASKS "settle = 1h" THEN ASKS SETTLES, "send:lost query:404 change park query:404 +1h park query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES THEN ASKS "settle = 1h", "send:crash change park query:404 +1m park query:404 => Unknown UNKNOWN absent" },
    { ASKS THEN ASKS SETTLES, "send:lost query:404 change park query:404 send:ok => Succeeded CONFIRMED" },
    /* The worker that was lost may write for as long as its own window. */
    { ASKS SETTLES "window = 1h" THEN ASKS SETTLES, "send:crash change park query:404 +30m park query:404 +30m park query:404 query:404 send:ok => Succeeded CONFIRMED" })

STORIES(a_step_of_the_clock_is_no_time,
    { ASKS "settle = 10m", "send:lost query:404 clock+1h park query:404 abandon=unsafe => Unknown UNKNOWN absent" },
    { ASKS "settle = 10m", "send:lost query:404 clock-1h +10m park query:404 send:ok => Succeeded CONFIRMED" },
    { "key_retention = 1h", "send:crash +1h clock-1h park => person UNKNOWN key_expired" },
    { "key_retention = 1h", "send:crash clock+1h clock-1h park => person UNKNOWN key_expired" },
    { "key_retention = 1h", "clock+2h send:crash park send:ok => Succeeded CONFIRMED" },
    { "", "later +1h clock-1h send:ok => Succeeded CONFIRMED" })

STORIES(a_restored_order_is_only_asked_about,
    { "", "rewind => Unknown UNKNOWN restored" },
    { "", "rewind start => person UNKNOWN restored" },
    { REMEMBERS, "rewind start resend=unsafe => person UNKNOWN restored" },
    { ASKS, "rewind query:ok => Succeeded CONFIRMED" },
    { ASKS, "rewind query:busy query:500 query:404 => Unknown UNKNOWN restored" },
    { ASKS, "rewind query:no => person UNKNOWN restored" },
    { ASKS SETTLES REMEMBERS, "rewind query:404 park query:404 query:404 control:shown query park query:404 query:404 => person UNKNOWN restored" },
    { ASKS SETTLES "key_retention = 1h", "rewind +2h query:404 park query:404 query:404 => person UNKNOWN restored" },
    { ASKS, "rewind query:404 query:404 control:404 => Unknown UNKNOWN restored" },
    { ASKS, "rewind query:page query:page => Unknown UNKNOWN restored" },
    { ASKS, "start rewind park query:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND, "send:lost query:404 rewind park query:ok => Succeeded CONFIRMED" },
    { "", "send:lost resend! rewind park => person UNKNOWN restored" },
    { "", "send:422 retry rewind start => person UNKNOWN restored" })

STORIES(a_person_decides_about_a_restored_order,
    { ASKS, "rewind query:404 query:404 resend=unsafe resend! park query:404 query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS, "rewind query:404 query:404 resend! park query:ok => Succeeded CONFIRMED" },
    { CHECKS, "rewind resend! park precheck:200 send:lost => person UNKNOWN restored" },
    { "", "rewind resend! rewind park => person UNKNOWN restored" },
    { "", "later rewind resend! park => Unknown UNKNOWN restored" },
    { ASKS, "later rewind resend!@0 park query:404 query park query:404 park query:404 send:ok => Succeeded CONFIRMED" },
    { "", "rewind cancel resend!=not_possible abandon! => Cancelled NOT_DELIVERED abandoned" },
    { ASKS, "rewind cancel query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, "rewind query:500 query:500 query:500 +1h abandon=unsafe park query:404 query:404 abandon => Failed(abandoned) NOT_DELIVERED abandoned" },
    { REMEMBERS SETTLES, "rewind start +1h abandon retry start => person UNKNOWN restored" })

STORIES(force_without_an_attempt_sends_only_what_is_proved_absent,
    { ASKS ONE_ROUND, "rewind query:busy query:busy query:busy resend!=unsafe resend!@3 park query:busy send:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND, "rewind query:500 query:500 query:500 resend!=unsafe resend!@3 park query:500 send:ok => Succeeded CONFIRMED" },
    { ASKS, "rewind query:no resend!=unsafe => person UNKNOWN restored" },
    { ASKS, "rewind query:404 query:ok resend!=unsafe => person UNKNOWN restored" },
    { ASKS, "rewind query:404 query:no resend!=unsafe => person UNKNOWN restored" },
    { ASKS, "rewind query:404 query:500 resend!=unsafe => Unknown UNKNOWN restored" },
    { ASKS, "rewind query:404 query:404 control:404 resend!=unsafe => Unknown UNKNOWN restored" },
    { "", "send:201 rewind park resend!=unsafe => person UNKNOWN restored" },
    { "" THEN MOVED, "send:lost change rewind park resend!=unsafe => person UNKNOWN restored" },
    { "", "send:202 resend! park send:ok => Succeeded CONFIRMED" },
    { REMEMBERS ONE_ROUND, "send:202 send:202 resend! park send:ok => Succeeded CONFIRMED" },
    /* It is asked again at the moment of the send. */
    { "" THEN MOVED, "send:lost rewind park resend! change park => person UNKNOWN restored" },
    { ASKS, "rewind query:404 query:404 resend! park query:no => person UNKNOWN restored" },
    { ASKS, "rewind query:404 query:404 resend! park query:404 query:404 control:404 => Unknown UNKNOWN restored" },
    { ASKS, "rewind query:404 query:404 resend! park query:500 query:500 query:500 park query:404 query:404 send:ok => Succeeded CONFIRMED" })

STORIES(a_lost_send_may_land_until_settle_has_passed_since_the_rewind,
    { ASKS ONE_ROUND "settle = 1h", "rewind query:404 resend!=unsafe => Unknown UNKNOWN restored" },
    { ASKS ONE_ROUND "settle = 1h", "rewind query:404 +2h resend!=unsafe abandon=unsafe park query:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND "settle = 1h", "rewind query:no +2h reject=unsafe park query:no reject => Failed(rejected) REJECTED rejected" },
    { ASKS ONE_ROUND "settle = 1h", "rewind query:404 park query:404 query:404 resend! park query:404 query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS ONE_ROUND "settle = 1h", "rewind query:404 resend!@1 park query:404 send:ok => Succeeded CONFIRMED" })

STORIES(force_that_had_no_effect_goes_through_the_schedule_once_more,
    { TWO_ROUNDS "max_sends = 1", "send:429 park send:lost resend! park send:429 park send:ok => Succeeded CONFIRMED" },
    { TWO_ROUNDS "max_sends = 1", "send:429 park send:lost resend! park send:closed park send:closed => person UNKNOWN disconnected" },
    { TWO_ROUNDS "max_sends = 1", "send:429 park send:lost resend! park send:429 park send:lost => person UNKNOWN disconnected" },
    { TWO_ROUNDS "max_sends = 1", "send:429 park send:lost resend! park send:429 cancel park => person UNKNOWN disconnected" })

STORIES(a_restored_webhook_goes_on,
    { WEBHOOK, "rewind send:200 => Succeeded CONFIRMED" },
    { WEBHOOK, "send:500 rewind park send:500 => Queued UNKNOWN http_500" },
    { WEBHOOK, "later rewind start => Queued PENDING" },
    { WEBHOOK, "later rewind start park send:200 => Succeeded CONFIRMED" },
    { WEBHOOK, "rewind cancel start => Cancelled UNKNOWN" },
    { "" THEN WEBHOOK, "send:lost change rewind park => person UNKNOWN restored" })

STORIES(a_daemon_that_lacks_the_supplier_can_only_close_it,
    { ASKS, "send:crash unmap query=not_possible resend!=not_possible confirm => Succeeded CONFIRMED" },
    { SETTLES, "send:lost +1h unmap abandon=unsafe abandon! => Failed(abandoned) NOT_DELIVERED abandoned" },
    { "", "rewind unmap reject=unsafe reject! => Failed(rejected) REJECTED rejected" },
    { "", IN_FLIGHT "unmap abandon! retry => Unknown UNKNOWN interrupted" })

STORIES(doubt_from_format_1_takes_the_terms_that_it_meets,
    { "", IN_FLIGHT "start => person UNKNOWN interrupted" },
    { WEBHOOK, IN_FLIGHT "send:200 => Succeeded CONFIRMED" },
    { REMEMBERS, IN_FLIGHT "send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, IN_FLIGHT "query:404 +1m park query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS THEN MOVED ASKS SETTLES, IN_FLIGHT "query:404 +1h change park query:404 => Unknown UNKNOWN terms_changed" },
    { WEBHOOK, DOUBT(LOG("500", "")) "start => Unknown UNKNOWN terms_changed" },
    { ASKS SETTLES, DOUBT(LOG("500", "")) "+1h query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, DOUBT(LOG("201", "")) "+1h query:404 => Unknown UNKNOWN absent" },
    { "", DOUBT(LOG("500", FORCED)) "resend!=stale resend!@1=stale resend!@2 send:ok => Succeeded CONFIRMED" },
    { "", DOUBT(",'permit':2" LOG("500", FORCED)) "send:ok => Succeeded CONFIRMED" },
    /* The retry of an order that was abandoned by force. */
    { REMEMBERS, DOUBT(",'permit':2") "start => person UNKNOWN absent" },
    { REMEMBERS, DOUBT(",'permit':1") "send:ok => Succeeded CONFIRMED" })
/* clang-format on */

Test(delivery_changes, a_forced_abandon_from_format_1_gives_its_retry_no_force)
{
    struct trial trial;

    story_begin(&trial, REMEMBERS);
    story_play(&trial, DOUBT(",'permit':2" LOG("500", FORCED)));
    trial.task->state = STATE_FAILED;
    trial.task->error_code = string_copy("abandoned");
    story_play(&trial, "retry start");
    cr_expect(trial_needs_person(&trial));
    story_end(&trial);
}

Test(delivery_changes, a_credential_in_the_url_is_no_term)
{
    static const struct {
        const char *url;
        bool same;
    } cases[] = {
        { "http://127.0.0.1/o?api_key=second&shop=1", true },
        { "http://127.0.0.1/o?shop=1&token=second", true },
        { "http://127.0.0.1/o?api_key=first&shop=2", false },
        { "http://127.0.0.1/p?api_key=first&shop=1", false },
    };

    setenv("FIRST_URL", "http://127.0.0.1/o?api_key=first&shop=1", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trial trial;

        setenv("SECOND_URL", cases[i].url, 1);
        story_begin(&trial, "url = env:FIRST_URL\n" REMEMBERS THEN "url = env:SECOND_URL\n" REMEMBERS);
        story_play(&trial, "send:crash change park");
        cr_expect_eq(trial_is_doing(&trial, ACTION_CALL), cases[i].same, "%s", cases[i].url);
        story_end(&trial);
    }
}

Test(delivery_changes, the_log_shows_the_wall_clock_and_true_durations)
{
    struct trial trial;

    story_begin(&trial, "");
    story_play(&trial, "clock+1h start clock+1h send:ok");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/0/started_at"), "2024-10-04T01:00:00.000000Z");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/0/duration_ms"), "1");
    cr_expect_eq(strlen(trial_shows(&trial, "/attempts/0/request_digest")), KEY_DIGITS);
    story_end(&trial);
}
