/* A person's decision counts once, and only about the order as that person saw it. */
#include "test/support/orders.h"

#define NO_QUERY "[supplier.acme]\nurl = %s/orders\n" UNHURRIED ONE_ROUND "max_sends = 1\n"

static int64_t last_attempt(const struct reply *task)
{
    return number_at(task, text("/delivery/attempts/%d/number", count_at(task, "/delivery/attempts") - 1));
}

/* The body of a forced action by someone who has that task on the screen. */
static const char *forced(const char *action, const struct reply *seen)
{
    return text("{'action': '%s', 'force': true, 'attempt': %lld}", action, (long long)last_attempt(seen));
}

static struct reply *await_orders(const struct daemon *daemon, const struct stub *stub, int orders)
{
    eventually(stub_orders(stub, "a") >= orders);
    struct reply *task = await_person(daemon, "a");

    cr_assert_eq(stub_orders(stub, "a"), orders);
    return task;
}

STORY(stale, the_same_forced_resend_three_times_orders_once_more)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start(NO_QUERY, stub->url);
    const char *resend = "{'action': 'resend', 'force': true}";

    leave_in_doubt(daemon, stub, "a", "wrong_order");
    stub_fault(stub, "wrong_order", EVERY_TIME);
    assert_status(resolve(daemon, "a", resend), 200);
    struct reply *seen = await_orders(daemon, stub, 2);

    assert_problem(resolve(daemon, "a", resend), 409, "stale");
    assert_problem(resolve(daemon, "a", resend), 409, "stale");
    assert_problem(resolve(daemon, "a", "{'action': 'abandon', 'force': true}"), 409, "stale");
    assert_problem(resolve(daemon, "a", "{'action': 'reject', 'force': true}"), 409, "stale");
    cr_assert_str_eq(await_orders(daemon, stub, 2)->body, seen->body);

    /* Someone who has seen that send may ask for another. */
    assert_status(resolve(daemon, "a", forced("resend", seen)), 200);
    await_orders(daemon, stub, 3);
    assert_at(resolve(daemon, "a", "{'action': 'confirm', 'reference': 'S-1'}"), "/state", "Succeeded");
}

STORY(stale, of_many_tabs_on_two_hosts_one_resends)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *one = daemon_start(NO_QUERY, stub->url),
                  *two = daemon_start_on(one->database, NO_QUERY, stub->url);
    const char *resend = forced("resend", leave_in_doubt(one, stub, "a", "wrong_order"));
    struct database *lock = lock_task(one->database, "a");
    int tabs[8], granted = 0;

    stub_fault(stub, "wrong_order", EVERY_TIME);
    for (size_t i = 0; i < COUNT_OF(tabs); i++)
        tabs[i] = http_begin(i % 2 ? one : two, .path = "/tasks/a/resolve", .body = quoted(resend));
    throughout(100 * MILLISECOND, stub_orders(stub, "a") == 1);
    sql(lock, "COMMIT");
    for (size_t i = 0; i < COUNT_OF(tabs); i++) {
        struct reply *reply = http_finish(tabs[i]);

        granted += reply->status == 200;
        if (reply->status != 200)
            assert_status(reply, 409);
    }
    cr_assert_eq(granted, 1);
    await_orders(one, stub, 2);
    assert_problem(resolve(two, "a", resend), 409, "stale");
}

STORY(stale, an_old_tab_cannot_close_an_order_that_was_since_acknowledged)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start(NO_QUERY, stub->url);
    struct reply *old_tab = leave_in_doubt(daemon, stub, "a", "drop_before_commit");

    stub_fault(stub, "accept_async", 1);
    assert_status(resolve(daemon, "a", "{'action': 'resend', 'force': true}"), 200);
    struct reply *acknowledged = await_orders(daemon, stub, 1);

    assert_problem(resolve(daemon, "a", "{'action': 'abandon', 'force': true}"), 409, "stale");
    for (const char *const *action = ARGS("abandon", "reject", "confirm"); *action != NULL; action++)
        assert_problem(resolve(daemon, "a", forced(*action, old_tab)), 409, "stale");
    cr_assert_str_eq(get(daemon, "/tasks/a")->body, acknowledged->body);
}

STORY(stale, taskwells_own_queries_do_not_outdate_a_decision_but_its_sends_do)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_with_stub(stub, UNHURRIED FEW_ROUNDS "max_sends = 1\nkey_retention = forever");
    const char *after_first_send = "{'action': 'abandon', 'force': true, 'attempt': 1}";

    stub_fault(stub, "drop_before_commit", 3);
    leave_in_doubt(daemon, stub, "resent", "drop_before_commit");
    cr_assert_gt(stub_count(stub, "POST", "/orders"), 1);
    assert_problem(resolve(daemon, "resent", after_first_send), 409, "stale");

    stub_fault(stub, "drop_before_commit", 0);
    stub_fault(stub, "query_busy", EVERY_TIME);
    cr_assert_gt(last_attempt(leave_in_doubt(daemon, stub, "asked", "drop_before_commit")), 1);
    assert_at(resolve(daemon, "asked", after_first_send), "/error/code", "abandoned");
}

STORY(stale, an_attempt_that_is_no_number_is_refused_by_name)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start(NO_QUERY, stub->url);

    leave_in_doubt(daemon, stub, "a", "drop_after_commit");
    for (const char *const *value = ARGS("'last'", "-1", "1.5", "true", "1e30"); *value != NULL; value++) {
        struct reply *reply =
            resolve(daemon, "a", text("{'action': 'resend', 'force': true, 'attempt': %s}", *value));

        assert_problem(reply, 400, "invalid_request");
        assert_contains(at(reply, "/detail"), "attempt");
    }
    assert_attempts(await_orders(daemon, stub, 1), "send:disconnected");
}
