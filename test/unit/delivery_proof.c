/* What reads as proof that the supplier lacks an order, and is not. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "test/unit/delivery_story.h"

TestSuite(delivery_proof, .timeout = 60);

#define STORIES(...) STORIES_OF(delivery_proof, __VA_ARGS__)

/* Its reply is lost, and the query that comes next is late enough. */
#define LOST "send:lost query:404 "

/* clang-format off */
STORIES(a_control_must_be_found,
    { ASKS SETTLES, LOST "query:404 control:shown send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:page control:shown send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:noroute control:noroute => Unknown UNKNOWN query_unproven" },
    { ASKS SETTLES, LOST "query:404 control:500 => Unknown UNKNOWN query_unproven" },
    { ASKS SETTLES, LOST "query:404 control:202 => Unknown UNKNOWN query_unproven" },
    { ASKS SETTLES, LOST "query:404 control:lost => Unknown UNKNOWN query_unproven" },
    { ASKS SETTLES ONE_ROUND, LOST "query:404 control:404 => person UNKNOWN query_unproven" },
    { ASKS SETTLES, LOST "query:404 control:404 park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:404 control:404 park query:404 control:shown send:ok => Succeeded CONFIRMED" },
    /* A reply about another order than the control proves nothing, and confirms nothing. */
    { ASKS SETTLES, LOST "query:404 control:ok => Unknown UNKNOWN query_unproven" },
    /* A remembered key needs no proof. */
    { ASKS REMEMBERS, "send:lost query:page send:ok => Succeeded CONFIRMED" })

/* "offer" is the store's word that an unrelated task has the same order id. */
#define BY_ID "query_url = http://127.0.0.1/orders/{order_id}\n"
STORIES(an_order_id_that_two_tasks_use_says_nothing,
    { BY_ID, "send:lost query:ok => Succeeded CONFIRMED" },
    { BY_ID, "send:lost query:no => Failed(rejected) REJECTED rejected" },
    { BY_ID ONE_ROUND, "send:lost query:ok offer query:no offer query:busy offer => person UNKNOWN disconnected" },
    { "query_url = http://127.0.0.1/\nheader.Order = {order_id}\n" ONE_ROUND,
      "send:lost query:no offer query:no offer query:no offer => person UNKNOWN disconnected" },
    { BY_ID, "send:lost query:ok search:withheld park query:ok => Succeeded CONFIRMED" },
    { BY_ID, "send:lost query:ok search:crash park query:404 => Unknown UNKNOWN absent" },
    { BY_ID, "send:lost wait leave query:ok park query:ok => Succeeded CONFIRMED" })

STORIES(without_a_control_the_body_decides,
    { ASKS SETTLES, LOST "query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:noroute send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:page => Unknown UNKNOWN query_unproven" })

STORIES(a_proof_that_is_broken_off_begins_again,
    { ASKS SETTLES, LOST "query:404 search:withheld park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:404 +1h offer park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:404 throttle offer pace:ok control:shown send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:404 search:crash park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, LOST "query:404 control:crash park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES ONE_ROUND, LOST "query:404 control:withheld park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, "send:lost +2s query:404 throttle query:404 pace:withheld +1h park park query:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES THEN "query_url = http://127.0.0.1/v2/{key}\n" SETTLES,
      "send:lost +2s query:404 throttle query:404 pace:withheld change park query:ok => Succeeded CONFIRMED" })

STORIES(a_2xx_outweighs_any_absence,
    { ASKS SETTLES TWO_ROUNDS, "send:201 query:404 park query:404 => person UNKNOWN malformed" },
    { ASKS SETTLES TWO_ROUNDS, "send:huge query:404 park query:404 => person UNKNOWN too_large" },
    { ASKS SETTLES TWO_ROUNDS, "send:shown query:404 park query:404 => person UNKNOWN mismatch" },
    { SETTLES, "send:201 +1h abandon=unsafe reject=unsafe => person UNKNOWN malformed" },
    { ASKS SETTLES, "send:201 query:404 park query:ok => Succeeded CONFIRMED" },
    { ASKS REMEMBERS, "send:201 query:404 send:ok => Succeeded CONFIRMED" },
    { ASKS SETTLES, "send:500 query:404 query:404 send:ok => Succeeded CONFIRMED" })
/* clang-format on */

static char *confirmed_by(const char *supplier, const char *words)
{
    struct trial trial;
    struct problem problem;

    story_begin(&trial, supplier);
    story_play(&trial, words);
    cr_assert_eq(trial.task->state, STATE_SUCCEEDED);

    struct json *root = json_parse(span_of(trial.task->progress), 1, &problem);
    char *digest = json_text(json_member(root, "confirmed_by"));
    free(root);
    story_end(&trial);
    return digest;
}

Test(delivery_proof, only_an_order_that_the_supplier_confirmed_is_a_control)
{
    char *sent = confirmed_by("", "send:ok"), *asked = confirmed_by(ASKS, "send:lost query:ok");
    char *elsewhere = confirmed_by("url = http://127.0.0.1/v2", "send:ok");

    cr_expect_str_eq(sent, asked);
    cr_expect_str_neq(sent, elsewhere);
    cr_expect_null(confirmed_by("", "send:lost confirm"));
    cr_expect_null(confirmed_by(WEBHOOK, "send:200"));
    cr_expect_null(
        confirmed_by(ASKS THEN "url = http://127.0.0.1/v2\n" ASKS, "send:crash change park query:ok"));
    free(sent);
    free(asked);
    free(elsewhere);
}

Test(delivery_proof, the_control_is_from_before_the_doubt_and_within_retention)
{
    struct trial trial;
    char *url = confirmed_by("", "send:ok");

    story_begin(&trial, ASKS SETTLES "key_retention = 1h\nmax_sends = 1");
    story_play(&trial, "send:closed park");
    usec sent_at = trial.now;
    story_play(&trial, "send:lost query:404 clock+1m query:404");

    const struct control_search *search = &trial.step.action.control;
    cr_assert(trial_is_doing(&trial, ACTION_FIND_CONTROL));
    cr_expect_str_eq(search->confirmed_by, url);
    cr_expect_eq(search->before, sent_at);
    cr_expect_eq(search->since, trial.now - HOUR);
    free(url);
    story_end(&trial);
}

Test(delivery_proof, a_control_shows_nothing_of_the_other_order)
{
    struct trial trial;

    story_begin(&trial, ASKS SETTLES "max_sends = 1");
    story_play(&trial, LOST "query:404");
    trial_offer_control(&trial, true);

    char *key = string_copy(trial.step.action.key);
    cr_expect_str_eq(trial.step.action.order_id, TRIAL_CONTROL_ID);
    cr_expect_str_eq(trial.step.action.reference, "S-other");
    cr_expect_str_neq(trial_shows(&trial, "/key"), key);
    cr_expect(!strstr(trial_shows(&trial, ""), "other") && !strstr(trial_shows(&trial, ""), key));

    story_play(&trial, "control:shown");
    cr_expect_str_eq(trial_shows(&trial, "/attempts/3/action"), "control");
    cr_expect(!strstr(trial.task->progress, "other") && !strstr(trial.task->progress, key));
    free(key);
    story_end(&trial);
}
