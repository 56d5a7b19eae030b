/* A task, its retries and its notices: what a retry may send, and how retention treats them. */
#include "test/support/orders.h"

static void await_notice(const struct daemon *daemon, const char *id)
{
    eventually(same(row_state(daemon->database, id), "Succeeded"));
}

static struct stub *shop, *hook;

static const char *settings_with(const char *retention)
{
    return text("workers = 1\nretention = %s\n[supplier.acme]\nurl = %s/orders\n" UNHURRIED ONE_ROUND
                "[supplier.hook]\ncontract = webhook\nurl = %s/webhook\nretry_schedule = 1h\n" UNHURRIED,
                retention, shop->url, hook->url);
}

static struct daemon *start_shop_and_hook(void)
{
    shop = stub_start_keeping_duplicates();
    hook = stub_start();
    return daemon_start("%s", settings_with("forever"));
}

/* Lets retention go through all that has finished. New workers start on
 * that at once, while old ones may rest for a minute. */
static void assert_retention_leaves(struct daemon *daemon, const char *ids)
{
    accept_task(daemon, "{'id': 'marker', 'text': 'x'}");
    await_state(daemon, "marker", "Succeeded");
    change_settings(daemon, "%s", settings_with("1ms"));
    eventually(get(daemon, "/tasks/marker")->status == 404);
    change_settings(daemon, "%s", settings_with("forever"));
    assert_sql(daemon->database, ids,
               "SELECT string_agg(id, ' ' ORDER BY id COLLATE \"C\") FROM taskwell.tasks");
}

STORY(retries, a_task_and_its_retry_name_each_other)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', 'kind': 'fail', 'text': 'x'}");
    struct reply *first = await_state(daemon, "a", "Failed");
    assert_at(first, "/retry_of", ABSENT);
    assert_at(first, "/retried_as", ABSENT);

    assert_at(retry_task(daemon, "a"), "/retry_of", "a");
    await_state(daemon, "a~retry", "Failed");
    assert_at(retry_task(daemon, "a~retry"), "/retry_of", "a~retry");
    assert_at(get(daemon, "/tasks/a"), "/retried_as", "a~retry");

    struct reply *newest_first = get(daemon, "/tasks");
    assert_at(newest_first, "/tasks/0/retried_as", ABSENT);
    assert_at(newest_first, "/tasks/1/retry_of", "a");
    assert_at(newest_first, "/tasks/1/retried_as", "a~retry~retry");
}

STORY(retries, a_withdrawn_order_asks_the_precheck_first)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *precheck = mock_start();
    struct daemon *daemon =
        daemon_with_stub(stub, text(UNHURRIED FEW_ROUNDS "precheck_url = %s/{order_id}", precheck->url));

    mock_reply(precheck, 410, "{}");
    mock_reply(precheck, 410, "{}");
    mock_reply(precheck, 200, "{}");
    stub_fault_with(stub, "unavailable", 1, "'status': 429");
    place_order(daemon, "a", "acme");
    assert_at(await_state(daemon, "a", "Failed"), "/error/code", "withdrawn");

    assert_status(retry_task(daemon, "a"), 202);
    struct reply *again = await_rest(daemon, "a~retry");
    cr_assert_eq(stub_orders(stub, NULL), 0);
    assert_at(again, "/error/code", "withdrawn");

    assert_status(retry_task(daemon, "a~retry"), 202);
    assert_attempts(await_confirmed(daemon, stub, "a~retry~retry"), "precheck send");
}

static void assert_forced_abandon_gives_no_leave(const struct daemon *daemon, const struct stub *stub)
{
    leave_in_doubt(daemon, stub, "a", "drop_after_commit");
    assert_at(resolve(daemon, "a", "{'action': 'abandon', 'force': true}"), "/state", "Failed");
    assert_status(retry_task(daemon, "a"), 202);

    struct reply *task = await_rest(daemon, "a~retry");
    cr_assert_eq(stub_orders(stub, "a"), 1);
    assert_at(task, "/state", "Unknown");
    assert_problem(resolve(daemon, "a~retry", "{'action': 'resend'}"), 409, "unsafe");

    assert_status(resolve(daemon, "a~retry", "{'action': 'resend', 'force': true}"), 200);
    await_state(daemon, "a~retry", "Succeeded");
    cr_assert_eq(stub_orders(stub, "a"), 2);
}

STORY(retries, a_forced_abandon_gives_no_leave_to_send)
{
    struct stub *stub = stub_start_keeping_duplicates();

    assert_forced_abandon_gives_no_leave(
        daemon_start("[supplier.acme]\nurl = %s/orders\n" UNHURRIED, stub->url), stub);
}

STORY(retries, a_forced_abandon_gives_no_leave_after_an_unsettled_absence)
{
    struct stub *stub = stub_start_keeping_duplicates();

    stub_fault(stub, "query_no_route", EVERY_TIME);
    assert_forced_abandon_gives_no_leave(daemon_with_stub(stub, UNHURRIED FEW_ROUNDS "settle = 1h"), stub);
}

STORY(retries, a_pending_notice_keeps_the_retry_so_that_it_is_not_made_again)
{
    struct daemon *daemon = start_shop_and_hook();

    stub_fault(shop, "reject", 1);
    stub_fault(hook, "unavailable", 1);
    accept_task(daemon, "{'id': 'a', 'notify': 'hook', " ORDER_FOR("acme") "}");
    eventually(stub_count(hook, "POST", "/webhook") == 1);
    assert_status(retry_task(daemon, "a"), 202);
    await_notice(daemon, "a~retry~notify");

    assert_retention_leaves(daemon, "a a~notify a~retry a~retry~notify");
    assert_status(retry_task(daemon, "a"), 200);
    cr_assert_eq(stub_orders(shop, NULL), 1);

    cancel(daemon, "a~notify");
    await_state(daemon, "a~notify", "Cancelled");
    assert_retention_leaves(daemon, "");
}

STORY(retries, a_retry_in_doubt_keeps_the_task_that_it_came_from)
{
    struct daemon *daemon = start_shop_and_hook();

    stub_fault(shop, "reject", 1);
    stub_fault(shop, "drop_after_commit", 1);
    place_order(daemon, "a", "acme");
    await_state(daemon, "a", "Failed");
    assert_status(retry_task(daemon, "a"), 202);
    await_person(daemon, "a~retry");

    assert_retention_leaves(daemon, "a a~retry");
    assert_problem(submit(daemon, "{'id': 'a', 'text': 'other work'}"), 409, "id_conflict");

    assert_status(resolve(daemon, "a~retry", "{'action': 'confirm'}"), 200);
    assert_retention_leaves(daemon, "");
}

STORY(retries, an_id_that_is_used_again_has_its_own_retry)
{
    struct daemon *daemon = start_shop_and_hook();

    accept_task(daemon, "{'id': 'a', 'kind': 'fail', 'text': 'old work'}");
    await_state(daemon, "a", "Failed");
    assert_status(retry_task(daemon, "a"), 202);
    await_state(daemon, "a~retry", "Failed");
    assert_retention_leaves(daemon, "");

    stub_fault(shop, "reject", 1);
    place_order(daemon, "a", "acme");
    assert_at(await_state(daemon, "a", "Failed"), "/retried_as", ABSENT);
    assert_status(retry_task(daemon, "a"), 202);
    await_confirmed(daemon, shop, "a~retry");
}

/* A receiver drops a notice whose webhook-id it has seen. */
STORY(retries, an_id_that_is_used_again_notifies_under_a_new_webhook_id)
{
    struct daemon *daemon = start_shop_and_hook();

    for (int use = 1; use <= 2; use++) {
        accept_task(daemon, "{'id': 'a', 'text': 'the same again', 'notify': 'hook'}");
        await_notice(daemon, "a~notify");
        assert_retention_leaves(daemon, "");
    }
    struct reply *seen = stub_requests(hook);
    cr_assert_eq(count_at(seen, "/requests"), 2);
    cr_assert_str_neq(at(seen, "/requests/0/headers/webhook-id"), at(seen, "/requests/1/headers/webhook-id"));
}
