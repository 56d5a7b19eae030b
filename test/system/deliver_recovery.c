/* Orders in flight while the daemon, its database or its settings change under them. */
#include "test/support/orders.h"

/* Returns once the stub has the order and is holding its reply. */
static void place_held_order(const struct daemon *daemon, const struct stub *stub, const char *id)
{
    int held = stub_held(stub);

    stub_fault(stub, "slow", 1);
    place_order(daemon, id, "acme");
    eventually(stub_held(stub) > held);
}

STORY(deliver_recovery, a_killed_worker_or_daemon_leads_to_a_query)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED ONE_ROUND "key_retention = forever");

    place_held_order(daemon, stub, "a");
    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:interrupted query");

    stub_release(stub);
    place_held_order(daemon, stub, "b");
    daemon_kill(daemon);
    daemon_launch(daemon);
    assert_attempts(await_confirmed(daemon, stub, "b"), "send:interrupted query");
}

STORY(deliver_recovery, a_kill_without_a_query_calls_a_person)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = %s/orders\n" UNHURRIED, stub->url);

    /* From the queue, where the first intent rides on the claim. */
    stub_fault(stub, "slow", 1);
    accept_task(daemon, "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': 'a', 'delay': '1ms',"
                        " 'payload': {'order_id': 'a'}}");
    eventually(stub_held(stub) == 1);
    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    assert_at(await_person(daemon, "a"), "/delivery/reason", "interrupted");
    assert_at(cancel(daemon, "a"), "/state", "Unknown");
    cr_assert_eq(stub_orders(stub, "a"), 1);
}

STORY(deliver_recovery, a_stop_leaves_doubt_for_the_next_start)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("grace = 50ms\n[supplier.acme]\n%s" UNHURRIED ONE_ROUND, stub->supplier);

    place_held_order(daemon, stub, "a");
    daemon_stop(daemon);
    cr_assert_str_eq(row_state(daemon->database, "a"), "Unknown");
    daemon_launch(daemon);
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:interrupted query");
}

STORY(deliver_recovery, the_answer_waits_for_the_database)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "[supplier.acme]\n%s" UNHURRIED, stub->supplier);

    place_held_order(daemon, stub, "a");
    eventually(sql_number(database, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
                                    " AND backend_type = 'client backend'"
                                    " AND xact_start IS NOT NULL AND pid <> pg_backend_pid()") == 0);
    proxy_set_down(proxy, true);
    eventually(get(daemon, "/readyz")->status == 503);
    stub_release(stub);
    throughout(200 * MILLISECOND, same(row_state(database, "a"), "Running"));
    proxy_set_down(proxy, false);
    await_confirmed(daemon, stub, "a");
}

STORY(deliver_recovery, nothing_is_sent_before_its_intent_is_committed_or_long_after)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database,
                                            "[supplier.acme]\n%s" QUICK_ROUNDS
                                            "connect_timeout = 200ms\nread_timeout = 400ms\nmax_sends = 1",
                                            stub->supplier);

    proxy_arm(proxy, HOLD_AFTER_COMMIT, "late-order");
    int request = http_begin(daemon, .path = "/tasks",
                             .body = quoted("{'id': 'late-order', 'kind': 'deliver', 'to': 'acme', "
                                            "'order_id': 'a', 'payload': {'order_id': 'a'}}"));
    eventually(proxy_has_sprung(proxy));
    throughout(700 * MILLISECOND, stub_orders(stub, NULL) == 0);
    proxy_release(proxy);
    assert_status(http_finish(request), 202);

    struct reply *task = await_confirmed(daemon, stub, "late-order");
    assert_at(task, "/delivery/attempts/0/reason", "withheld");
    assert_at(task, "/delivery/attempts/0/sent", "false");
}

STORY(deliver_recovery, a_cancel_never_hides_an_order)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED QUICK_ROUNDS "settle = 100ms");

    place_held_order(daemon, stub, "answered");
    struct reply *reply = cancel(daemon, "answered");
    assert_at(reply, "/state", "Running");
    assert_at(reply, "/cancel_requested", "true");
    stub_release(stub);
    await_confirmed(daemon, stub, "answered");

    place_held_order(daemon, stub, "killed");
    cancel(daemon, "killed");
    daemon_kill_worker(daemon, holder_of(daemon, "killed"));
    await_confirmed(daemon, stub, "killed");
}

STORY(deliver_recovery, a_cancel_in_doubt_waits_for_a_settled_absence)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_with_stub(stub, UNHURRIED QUICK_ROUNDS "settle = 1ms\nkey_retention = forever");

    stub_fault(stub, "drop_before_commit", 1);
    stub_fault(stub, "query_down", 1000);
    place_order(daemon, "a", "acme");
    eventually(stub_count(stub, "GET", "/orders") > 0);
    assert_at(cancel(daemon, "a"), "/delivery/outcome", "UNKNOWN");
    stub_fault(stub, "query_down", 0);
    assert_at(await_state(daemon, "a", "Cancelled"), "/delivery/outcome", "NOT_DELIVERED");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);
}

STORY(deliver_recovery, a_cancel_ends_the_wait_between_two_sends)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED "window = 10m");

    stub_http(stub, .path = "/faults", .body = quoted("{'mode': 'throttle', 'retry_after': 100}"));
    place_order(daemon, "a", "acme");
    eventually(same(at(get(daemon, "/tasks/a"), "/delivery/outcome"), "PENDING"));
    cancel(daemon, "a");
    assert_attempts(await_state(daemon, "a", "Cancelled"), "send:http_429");
    cr_assert_eq(stub_orders(stub, NULL), 0);
}

STORY(deliver_recovery, orders_in_doubt_wait_while_their_supplier_is_taken_from_the_tenant)
{
    static const char settings[] = "[tenant.shop]\ntoken = env:SHOP_TOKEN\nsuppliers = %s\n"
                                   "[supplier.acme]\n%s" UNHURRIED QUICK_ROUNDS "max_sends = 1\nsettle = 1ms";
    struct stub *stub = stub_start_keeping_duplicates();

    setenv("SHOP_TOKEN", "token-of-the-shop-0123456789", true);
    struct daemon *daemon = daemon_start(settings, "acme", stub->supplier);
    daemon->token = getenv("SHOP_TOKEN");

    stub_fault(stub, "query_busy", EVERY_TIME);
    stub_fault(stub, "drop_after_commit", 1);
    place_order(daemon, "arrived", "acme");
    eventually(stub_count(stub, "POST", "/orders") == 1);
    stub_fault(stub, "drop_before_commit", 1);
    place_order(daemon, "lost", "acme");
    eventually(stub_count(stub, "POST", "/orders") == 2);

    change_settings(daemon, settings, "other-*", stub->supplier);
    stub_fault(stub, "query_busy", 0);
    int calls = count_at(stub_requests(stub), "/requests");
    throughout(500 * MILLISECOND, count_at(stub_requests(stub), "/requests") == calls);
    cr_assert_eq(count_at(get(daemon, "/tasks?needs_person=true"), "/tasks"), 2);

    change_settings(daemon, settings, "acme", stub->supplier);
    await_confirmed(daemon, stub, "arrived");
    await_confirmed(daemon, stub, "lost");
}
