/* The rules of a delivery where a supplier needs a token, params, or its key in some other way. */
#include <stdlib.h>
#include <string.h>

#include "test/unit/delivery_story.h"

TestSuite(delivery_fit, .timeout = 60);

#define UUID "key_format = uuid\n"
#define BY_SHOP "url = http://127.0.0.1/{param.shop}/orders\n"
#define UUID_KEY "a3c6e28c-e4b4-43f0-a510-4b2b9684e1c2"

STORIES_OF(delivery_fit, a_token_comes_before_any_intent_and_costs_no_round,
           { OAUTH, "token:ok send:ok => Succeeded CONFIRMED" },
           { OAUTH ONE_ROUND, "token:closed => Queued PENDING token_failed" },
           { OAUTH ONE_ROUND, "token:silent park token:closed park token:ok send:ok => Succeeded CONFIRMED" },
           { OAUTH, "token:crash => Queued PENDING" },
           { OAUTH, "start cancel token:cut => Cancelled NOT_DELIVERED" },
           { OAUTH ONE_ROUND, "token:ok send:401 expire token:ok send:ok => Succeeded CONFIRMED" },
           { OAUTH ONE_ROUND, "token:ok send:401 expire token:closed park token:ok send:401 "
                              "=> Failed(undelivered) NOT_DELIVERED http_401" },
           { OAUTH ASKS ONE_ROUND, "token:ok expire send:lost token:closed => Unknown UNKNOWN token_failed" },
           { OAUTH ASKS ONE_ROUND,
             "token:ok expire send:lost token:closed park token:ok query:ok => Succeeded CONFIRMED" },
           { OAUTH, "token:ok send:crash park => person UNKNOWN interrupted" },
           { OAUTH ASKS SETTLES,
             "token:ok send:lost +1s query:404 query:404 expire offer token:ok control:shown send:ok "
             "=> Succeeded CONFIRMED" })

Test(delivery_fit, how_the_key_is_sent_is_a_term_and_a_credential_is_not)
{
    static const char *const changes[][2] = {
        { UUID, "terms_changed" },
        { "key_header = X-Key\n", "terms_changed" },
        { "key_header =\nheader.X-Key = {key}\n", "terms_changed" },
        { "key_in_body = /n\n", "terms_changed" },
        { "key_header = idempotency-key\n", "" },
        { "basic_user = me\n", "" },
        { "proxy = http://127.0.0.1:1\n", "" },
    };

    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        char *settings = string_format(REMEMBERS THEN REMEMBERS "%s", changes[i][0]);
        bool is_term = *changes[i][1] != '\0';

        stories_check(
            &(struct story){ settings, is_term ? "send:crash change park => Unknown UNKNOWN terms_changed"
                                               : "send:crash change park send:ok => Succeeded CONFIRMED" },
            1);
        free(settings);
    }
}

Test(delivery_fit, queries_keep_the_key_as_it_was_sent)
{
    struct trial trial;

    story_begin(&trial, UUID ASKS THEN ASKS);
    cr_expect_str_eq(trial_shows(&trial, "/key"), UUID_KEY);
    story_play(&trial, "send:crash change park");
    cr_expect_str_eq(trial.step.action.key, UUID_KEY);
    story_play(&trial, "query:ok");
    cr_expect_str_eq(trial_shows(&trial, "/key"), UUID_KEY);
    story_end(&trial);
}

Test(delivery_fit, a_forced_send_bears_the_key_of_today)
{
    struct trial trial;

    story_begin(&trial, THEN UUID);
    story_play(&trial, "send:lost change resend!@1 park wait");
    cr_expect_str_eq(trial.step.action.key, UUID_KEY);
    story_play(&trial, "send:ok");
    cr_expect_str_eq(trial_shows(&trial, "/key"), UUID_KEY);
    story_end(&trial);
}

STORIES_OF(delivery_fit, doubt_from_format_1_was_sent_with_the_plain_key,
           { UUID REMEMBERS, "stored{'doubts':1,'first_intent':NOW,'doubt_ended':NOW} start "
                             "=> Unknown UNKNOWN terms_changed" })

STORIES_OF(
    delivery_fit, a_stored_task_waits_for_settings_that_can_send_it,
    { BY_SHOP ONE_ROUND, "start park park => Queued PENDING not_configured" },
    { BY_SHOP ONE_ROUND THEN ONE_ROUND, "start park change park send:ok => Succeeded CONFIRMED" },
    { "query_url = http://127.0.0.1/{param.shop}/{key}", "start => Queued PENDING not_configured" },
    { "key_in_body = /none", "start => Queued PENDING not_configured" },
    { THEN "content_type = text/xml",
      "send:429 send:429 change park back park send:ok => Succeeded CONFIRMED" },
    { ASKS THEN BY_SHOP ASKS, "send:crash change park query:ok => Succeeded CONFIRMED" },
    { ASKS THEN ASKS "header.Shop = {param.shop}",
      "send:crash change park query=not_possible resend!=not_possible => Unknown UNKNOWN not_configured" })

Test(delivery_fit, params_count_towards_the_key_in_any_order)
{
    static const char *const params[] = { "{}", "{\"a\":\"1\",\"b\":\"2\"}",
                                          "{\"b\":\"\\u0032\",\"a\":\"1\"}", "{\"a\":\"2\",\"b\":\"1\"}" };
    char *keys[COUNT_OF(params)];
    struct trial trial;

    story_begin(&trial, "");
    for (size_t i = 0; i < COUNT_OF(params); i++) {
        char *members = string_format("\"order_id\":\"7\",\"payload\":{\"n\":1.10},\"params\":%s", params[i]);

        trial_redraft(&trial, members);
        keys[i] = string_copy(trial_shows(&trial, "/key"));
        free(members);
    }
    cr_expect_str_eq(keys[0], "a3c6e28ce4b4e3f0a5104b2b9684e1c2");
    cr_expect_str_eq(keys[1], keys[2]);
    cr_expect(strcmp(keys[1], keys[0]) != 0 && strcmp(keys[1], keys[3]) != 0);
    for (size_t i = 0; i < COUNT_OF(params); i++)
        free(keys[i]);
    story_end(&trial);
}
