/* Orders under each fault of the stub. Unless a story is about a remembered key, the stub keeps duplicates,
 * so that a second send shows in its ledger. */
#include "base/times.h"
#include "test/support/orders.h"

STORY(deliver, an_order_is_confirmed_with_one_send)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED);
    struct reply *accepted = place_order(daemon, "a", "acme"), *task = await_confirmed(daemon, stub, "a");

    assert_at(accepted, "/delivery/key", at(task, "/delivery/key"));
    assert_at(task, "/delivery/reference", at(task, "/result"));
    assert_attempts(task, "send");
    assert_at(task, "/delivery/attempts/0/sent", "true");
    assert_at(task, "/delivery/attempts/0/status", "201");
    assert_at(task, "/delivery/attempts/0/complete", "true");

    const char *sum = run_program(ARGS("sha256sum"), quoted("{'order_id': 'a'}")).out;
    assert_at(task, "/delivery/attempts/0/request_digest", text("%.32s", sum));
}

STORY(deliver, a_lost_or_wrong_reply_is_followed_by_a_query_and_no_send)
{
    static const char *const faults[][2] = {
        { "drop_after_commit", "send:disconnected query" },
        { "error_after_commit", "send:http_500 query" },
        { "truncate", "send:truncated query" },
        { "wrong_order", "send:mismatch query" },
        { "accept_async", "send:accepted query" },
    };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED "key_retention = forever");

    /* libcurl's own resend needs a warm connection. */
    place_order(daemon, "warm", "acme");
    await_confirmed(daemon, stub, "warm");
    for (int i = 0; i < (int)COUNT_OF(faults); i++) {
        stub_fault(stub, faults[i][0], 1);
        place_order(daemon, faults[i][0], "acme");
        assert_attempts(await_confirmed(daemon, stub, faults[i][0]), faults[i][1]);
        cr_assert_eq(stub_count(stub, "POST", "/orders"), i + 2);
    }
}

STORY(deliver, many_warm_connections_carry_one_request)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED);

    stub_fault(stub, "slow", 6);
    for (int i = 0; i < 6; i++)
        place_order(daemon, text("warm%d", i), "acme");
    eventually(stub_held(stub) == 6);
    stub_release(stub);
    eventually(active_slots(daemon) == 0);

    stub_fault(stub, "drop_after_commit", 6);
    place_order(daemon, "a", "acme");
    await_confirmed(daemon, stub, "a");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 7);
}

STORY(deliver, a_read_timeout_is_followed_by_a_query)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, QUICK_ROUNDS "read_timeout = 300ms");

    stub_fault(stub, "slow", 1);
    place_order(daemon, "a", "acme");
    assert_at(await_confirmed(daemon, stub, "a"), "/delivery/attempts/0/reason", "read_timeout");
}

STORY(deliver, the_order_is_found_after_the_supplier_restarts)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED QUICK_ROUNDS);

    place_order(daemon, "warm", "acme");
    await_confirmed(daemon, stub, "warm");
    stub_fault(stub, "slow", 1);
    place_order(daemon, "a", "acme");
    eventually(stub_held(stub) == 1);
    stub_kill(stub);
    await_state(daemon, "a", "Unknown");
    stub_restart(stub);

    struct reply *task = await_confirmed(daemon, stub, "a");
    assert_at(task, "/delivery/attempts/0/sent", "true");
    assert_at(task, "/delivery/attempts/0/reason", "disconnected");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 0);
}

STORY(deliver, an_absent_order_is_sent_again_only_where_that_is_safe)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.remembers]\n%s" UNHURRIED "key_retention = 1d\n"
                                         "[supplier.settles]\n%s" UNHURRIED "settle = 200ms\n"
                                         "[supplier.neither]\n%s" UNHURRIED "retry_schedule = 10ms",
                                         stub->supplier, stub->supplier, stub->supplier);

    stub_fault(stub, "unavailable", 1);
    place_order(daemon, "a", "remembers");
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:http_503 query:absent send");

    stub_fault(stub, "drop_before_commit", 1);
    place_order(daemon, "b", "settles");
    assert_contains(attempts_of(await_confirmed(daemon, stub, "b")), "query:absent send");

    stub_fault(stub, "drop_before_commit", 1);
    place_order(daemon, "c", "neither");
    assert_attempts(await_person(daemon, "c"), "send:disconnected query:absent query:absent");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 5);
}

STORY(deliver, without_a_query_a_remembered_key_finds_the_order)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s/orders\nkey_retention = forever\n" UNHURRIED, stub->url);

    stub_fault(stub, "drop_after_commit", 1);
    place_order(daemon, "a", "acme");
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:disconnected send");
}

STORY(deliver, a_throttle_and_then_a_lost_reply_is_unknown)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_with_stub(stub, UNHURRIED ONE_ROUND "key_retention = forever\nmax_sends = 3");

    stub_fault(stub, "throttle", 1);
    stub_fault(stub, "drop_after_commit", 1);
    stub_fault(stub, "query_down", 100);
    place_order(daemon, "a", "acme");
    assert_attempts(await_person(daemon, "a"),
                    "send:http_429 send:disconnected query:http_503 query:http_503 query:http_503");
    cr_assert_eq(stub_orders(stub, "a"), 1);
    cr_assert_eq(count_at(get(daemon, "/tasks?needs_person=true&reason=disconnected"), "/tasks"), 1);

    /* The stub asks for a second's peace. */
    struct reply *task = get(daemon, "/tasks/a");
    usec first, second;
    cr_assert(moment_parse(span_of(at(task, "/delivery/attempts/0/started_at")), &first));
    cr_assert(moment_parse(span_of(at(task, "/delivery/attempts/1/started_at")), &second));
    cr_assert_geq(second - first, SECOND);
}

STORY(deliver, a_closed_port_needs_no_person)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%s" UNHURRIED QUICK_ROUNDS "max_sends = 1\n"
                                         "[supplier.gone]\nurl = http://127.0.0.1:%d\n" ONE_ROUND,
                                         stub->supplier, free_port());

    stub_kill(stub);
    place_order(daemon, "a", "acme");
    struct reply *waiting = await_state(daemon, "a", "Queued");
    assert_at(waiting, "/delivery/outcome", "PENDING");
    assert_at(waiting, "/delivery/attempts/0/sent", "false");
    assert_at(waiting, "/delivery/attempts/0/reason", "connect_failed");
    stub_restart(stub);
    assert_at(await_confirmed(daemon, stub, "a"), "/delivery/key", at(waiting, "/delivery/key"));

    place_order(daemon, "b", "gone");
    struct reply *failed = await_state(daemon, "b", "Failed");
    assert_at(failed, "/error/code", "undelivered");
    assert_at(failed, "/delivery/outcome", "NOT_DELIVERED");
}

STORY(deliver, one_order_for_two_suppliers_has_two_outcomes)
{
    struct stub *willing = stub_start(), *unwilling = stub_start();
    struct daemon *daemon = daemon_start("[supplier.a]\n%s" UNHURRIED "[supplier.b]\n%s" UNHURRIED,
                                         willing->supplier, unwilling->supplier);

    stub_fault(unwilling, "reject", 1);
    for (const char *to = "ab"; *to != '\0'; to++)
        accept_task(
            daemon,
            "{'id': '%c', 'kind': 'deliver', 'to': '%c', 'order_id': '7', 'payload': {'order_id': 7}}", *to,
            *to);

    struct reply *confirmed = await_confirmed(daemon, willing, "a"),
                 *rejected = await_state(daemon, "b", "Failed");
    assert_at(rejected, "/delivery/outcome", "REJECTED");
    assert_at(rejected, "/error/code", "rejected");
    assert_contains(at(rejected, "/error/message"), "reject");
    cr_assert(!same(at(confirmed, "/delivery/key"), at(rejected, "/delivery/key")));
    cr_assert_eq(stub_orders(unwilling, NULL), 0);
    cr_assert_eq(count_at(get(daemon, "/tasks?order_id=7"), "/tasks"), 2);
}

STORY(deliver, a_draft_that_cannot_be_delivered_is_refused)
{
    static const char *const drafts[][2] = {
        { "'to': 'acme', 'payload': {}", "order_id" },
        { "'to': 'acme', 'order_id': '..'", "order_id" },
        { "'to': 'acme', 'order_id': 'a\\r\\nX: y'", "order_id" },
        { "'to': 'form', 'order_id': '7', 'payload': {}", "payload" },
        { "'order_id': '7'", "to" },
    };
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_with_stub(stub, text("[supplier.form]\n%scontent_type = text/xml", stub->supplier));

    for (size_t i = 0; i < COUNT_OF(drafts); i++) {
        struct reply *reply = submit(daemon, "{'id': 'a', 'kind': 'deliver', %s}", drafts[i][0]);

        assert_problem(reply, 400, "invalid_task");
        assert_contains(at(reply, "/detail"), drafts[i][1]);
    }
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
}
