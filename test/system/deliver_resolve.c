/* What a person does about an order: resolve and retry. */
#include "test/support/orders.h"

static struct daemon *daemon_without_query(const struct stub *stub, const char *settings)
{
    return daemon_start("[supplier.acme]\nurl = %s/orders\n" UNHURRIED ONE_ROUND "max_sends = 1\n%s",
                        stub->url, settings);
}

STORY(deliver_resolve, a_confirmation_is_recorded_with_its_actor)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_without_query(stub, "");

    leave_in_doubt(daemon, stub, "a", "drop_after_commit");
    assert_problem(resolve(daemon, "a", "{'action': 'query'}"), 409, "not_possible");

    const char *reference = at(stub_ledger(stub), "/orders/0/supplier_order_id");
    assert_status(
        resolve(daemon, "a", text("{'action': 'confirm', 'reference': '%s', 'note': 'by phone'}", reference)),
        200);

    struct reply *task = await_confirmed(daemon, stub, "a");
    assert_attempts(task, "send:disconnected resolve:confirm");
    assert_contains(at(task, "/delivery/attempts/1/actor"), "default");
    assert_at(task, "/delivery/attempts/1/note", "by phone");
    assert_problem(resolve(daemon, "a", "{'action': 'abandon', 'force': true}"), 409, "not_unknown");
}

STORY(deliver_resolve, a_risk_takes_force)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_without_query(stub, "settle = 1h");

    leave_in_doubt(daemon, stub, "a", "drop_before_commit");
    assert_problem(resolve(daemon, "a", "{'action': 'abandon'}"), 409, "unsafe");
    assert_problem(resolve(daemon, "a", "{'action': 'resend'}"), 409, "unsafe");
    assert_status(resolve(daemon, "a", "{'action': 'resend', 'force': true}"), 200);
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:disconnected resolve:resend send");

    leave_in_doubt(daemon, stub, "b", "drop_before_commit");
    struct reply *task = resolve(daemon, "b", "{'action': 'abandon', 'force': true}");
    assert_at(task, "/error/code", "abandoned");
    assert_at(task, "/delivery/outcome", "NOT_DELIVERED");
}

STORY(deliver_resolve, a_remembered_key_needs_no_force)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_without_query(stub, "key_retention = 1d");

    leave_in_doubt(daemon, stub, "a", "drop_after_commit");
    assert_status(resolve(daemon, "a", "{'action': 'resend'}"), 200);
    await_confirmed(daemon, stub, "a");
}

STORY(deliver_resolve, a_query_or_a_retry_finds_what_arrived)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%s" UNHURRIED ONE_ROUND, stub->supplier);

    stub_fault(stub, "query_down", 3);
    leave_in_doubt(daemon, stub, "a", "drop_after_commit");
    assert_status(resolve(daemon, "a", "{'action': 'query'}"), 200);
    await_confirmed(daemon, stub, "a");

    stub_fault(stub, "query_down", 3);
    leave_in_doubt(daemon, stub, "b", "drop_after_commit");
    assert_status(resolve(daemon, "b", "{'action': 'abandon', 'force': true}"), 200);
    assert_status(retry_task(daemon, "b"), 202);
    assert_attempts(await_confirmed(daemon, stub, "b~retry"), "query");
}

STORY(deliver_resolve, a_retry_keeps_the_key_unless_it_was_rejected)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_without_query(stub, "");

    stub_fault(stub, "throttle", 1);
    stub_fault(stub, "reject", 1);
    const char *key = at(place_order(daemon, "a", "acme"), "/delivery/key");
    assert_at(await_state(daemon, "a", "Failed"), "/error/code", "undelivered");

    assert_status(retry_task(daemon, "a"), 202);
    assert_status(retry_task(daemon, "a"), 200);
    assert_at(await_state(daemon, "a~retry", "Failed"), "/error/code", "rejected");
    assert_at(stub_requests(stub), "/requests/1/headers/idempotency-key", key);

    assert_status(retry_task(daemon, "a~retry"), 202);
    cr_assert(!same(at(await_confirmed(daemon, stub, "a~retry~retry"), "/delivery/key"), key));
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 3);
}

STORY(deliver_resolve, a_rejection_takes_force_where_an_abandon_does)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_without_query(stub, "settle = 1h");
    const char *key = at(leave_in_doubt(daemon, stub, "a", "drop_before_commit"), "/delivery/key");

    assert_problem(resolve(daemon, "a", "{'action': 'reject'}"), 409, "unsafe");
    struct reply *task = resolve(daemon, "a", "{'action': 'reject', 'force': true, 'note': 'declined'}");
    assert_at(task, "/state", "Failed");
    assert_at(task, "/error/code", "rejected");
    assert_at(task, "/delivery/outcome", "REJECTED");
    assert_attempts(task, "send:disconnected resolve:reject");
    assert_at(task, "/delivery/attempts/1/note", "declined");

    assert_status(retry_task(daemon, "a"), 202);
    cr_assert(!same(at(await_confirmed(daemon, stub, "a~retry"), "/delivery/key"), key));
}

STORY(deliver_resolve, a_settled_order_is_rejected_without_force_unless_it_was_acknowledged)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_without_query(stub, "settle = 1ms");

    leave_in_doubt(daemon, stub, "acknowledged", "accept_async");
    leave_in_doubt(daemon, stub, "lost", "drop_before_commit");
    eventually(resolve(daemon, "lost", "{'action': 'reject'}")->status != 409);
    assert_at(get(daemon, "/tasks/lost"), "/delivery/outcome", "REJECTED");
    assert_problem(resolve(daemon, "acknowledged", "{'action': 'reject'}"), 409, "unsafe");
}
