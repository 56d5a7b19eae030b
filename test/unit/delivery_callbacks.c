/* What a callback means for its delivery, and which delivery that is. */
#include <ctype.h>
#include <string.h>

#include "task/delivery/callback.h"
#include "test/unit/delivery_story.h"

TestSuite(delivery_callbacks, .timeout = 60);

#define CALLS TRIAL_CALLBACKS
#define WITHIN CALLS "callback_within = 1h\n"
#define BY_ORDER_ID "{\"order_id\": 7, \"supplier_order_id\": \"S-1\", \"status\": \"confirmed\"}"

/* clang-format off */
STORIES_OF(delivery_callbacks, confirms_in_any_open_state,
    { CALLS, "start told:confirmed => Succeeded CONFIRMED" },
    { CALLS, "send:lost told:confirmed told:confirmed=no_news => Succeeded CONFIRMED" },
    { CALLS ASKS, "send:lost told:CONFIRMED => Succeeded CONFIRMED" },
    { CALLS, "send:lost cancel told:confirmed => Succeeded CONFIRMED" },
    { CALLS, "rewind told:confirmed => Succeeded CONFIRMED" },
    { CALLS THEN "url = http://127.0.0.1/v2\n" CALLS, "send:lost change told:confirmed => Succeeded CONFIRMED" })

STORIES_OF(delivery_callbacks, rejects_only_what_no_other_request_can_fill,
    { CALLS, "start told:rejected => Failed(rejected) REJECTED rejected" },
    { CALLS, "send:202 told:rejected => Failed(rejected) REJECTED rejected" },
    { CALLS REMEMBERS ONE_ROUND SETTLES, "send:lost send:lost +1h told:rejected told:rejected=no_news => Unknown UNKNOWN rejected" },
    { CALLS REMEMBERS, "send:lost wait told:rejected=no_news send:ok => Succeeded CONFIRMED" },
    { CALLS, "rewind told:rejected => Unknown UNKNOWN restored" },
    { CALLS, "rewind told:rejected park resend!=unsafe => person UNKNOWN restored" },
    { CALLS ASKS SETTLES, "send:lost query:404 query:404 send:202 told:rejected => Unknown UNKNOWN rejected" },
    { CALLS THEN "url = http://127.0.0.1/v2\n" CALLS, "send:lost change told:rejected => Unknown UNKNOWN terms_changed" })

STORIES_OF(delivery_callbacks, acknowledges_with_any_other_status,
    { CALLS, "start told:pending told:confirmed => Succeeded CONFIRMED" },
    { CALLS, "start told:pending park abandon=unsafe => person UNKNOWN accepted" },
    { CALLS, "send:lost told:pending told:pending=no_news park abandon=unsafe => person UNKNOWN accepted" },
    { CALLS ASKS SETTLES ONE_ROUND, "send:lost told:pending +1m park query:404 => person UNKNOWN accepted" },
    { CALLS, "send:429 send:429 told:pending => Unknown UNKNOWN accepted" })

STORIES_OF(delivery_callbacks, never_changes_a_finished_task,
    { CALLS, "send:ok told:pending=no_news told:rejected=conflict => Succeeded CONFIRMED" },
    { CALLS, "send:422 told:pending=no_news told:rejected=no_news told:confirmed=conflict => Failed(rejected) REJECTED rejected" },
    { CALLS, "send:lost abandon! told:rejected=no_news told:pending=conflict => Failed(abandoned) NOT_DELIVERED abandoned" },
    { CALLS, "send:lost abandon! retry told:confirmed => Succeeded CONFIRMED" })

STORIES_OF(delivery_callbacks, is_waited_for_after_an_acknowledgement,
    { WITHIN ONE_ROUND, "send:202 => Unknown UNKNOWN accepted" },
    { WITHIN ONE_ROUND, "send:202 park => person UNKNOWN accepted" },
    { WITHIN ONE_ROUND, "send:lost => person UNKNOWN disconnected" },
    { WITHIN ONE_ROUND ASKS, "send:202 query:busy query:busy query:busy => Unknown UNKNOWN accepted" },
    { WITHIN ONE_ROUND ASKS, "send:202 query:busy query:busy query:busy park query:busy query:busy query:busy => person UNKNOWN accepted" },
    { WITHIN REMEMBERS, "send:202 +59m told:confirmed => Succeeded CONFIRMED" },
    { WITHIN REMEMBERS, "send:202 park send:ok => Succeeded CONFIRMED" },
    { WITHIN REMEMBERS, "send:202 resend park send:ok => Succeeded CONFIRMED" })
/* clang-format on */

Test(delivery_callbacks, the_wait_lasts_as_long_as_the_setting_says)
{
    struct trial trial;

    story_begin(&trial, WITHIN REMEMBERS);
    story_play(&trial, "send:202");
    cr_expect_eq(trial.task->due_at - trial.now, HOUR);
    story_end(&trial);
}

Test(delivery_callbacks, an_order_id_serves_only_for_one_delivery_that_may_have_been_sent)
{
    struct trial trial;
    struct callback callback;
    struct problem problem;
    const char *cause;

    story_begin(&trial, CALLS);
    cr_expect_str_eq(trial_call_back(&trial, BY_ORDER_ID), "the order was never sent");
    story_play(&trial, "send:lost");

    cr_assert(callback_read(&callback, trial.settings->catalog.suppliers, span_of(BY_ORDER_ID), &problem));
    cr_expect_null(callback_pick(&callback, (struct task *[]){ trial.task, trial.task }, 2, &cause));
    callback_free(&callback);

    cr_expect_null(trial_call_back(&trial, BY_ORDER_ID));
    cr_expect_str_eq(trial.task->result, "S-1");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/1/action"), "callback");
    story_end(&trial);
}

Test(delivery_callbacks, a_key_that_is_shown_decides)
{
    static const char *const keys[] = { "\"0123456789abcdef0123456789abcdef\"", "\"\"", "7", "{}", "true" };
    struct trial trial;

    story_begin(&trial, CALLS "key_format = uuid\ncallback_at = /data\n");
    story_play(&trial, "send:lost");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        char *body = string_format("{\"data\": {\"idempotency_key\": %s, %s}", keys[i], BY_ORDER_ID + 1);

        cr_expect_str_eq(trial_call_back(&trial, body), "no such order", "%s", body);
        free(body);
    }

    char *key = string_copy(trial_shows(&trial, "/key"));
    for (char *at = key; *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);

    const char *format = "{\"other\": \"private\", \"data\": {\"idempotency_key\": \"KEY\", \"order_id\": 8, "
                         "\"status\": \"rejected\", \"why\": \"" TRIAL_SECRET "\"}}";
    const char *place = strstr(format, "KEY");
    char *body = string_format("%.*s%s%s", (int)(place - format), format, key, place + strlen("KEY"));

    cr_expect_str_eq(trial_call_back(&trial, body), CALLBACK_NO_NEWS, "it shows another order id");
    strstr(body, ": 8,")[2] = '7';
    cr_expect_null(trial_call_back(&trial, body));
    cr_expect(strstr(trial.task->error_message, "\"why\": \"[secret]\"") != NULL);
    cr_expect(strstr(trial.task->error_message, "private") == NULL &&
              strstr(trial.task->progress, "private") == NULL);
    free(body);
    free(key);
    story_end(&trial);
}
