/* The stub judges every delivery, so it is itself tried first, with no daemon. */
#include "test/support/support.h"

static struct reply *send_order(const struct stub *stub, const char *key, const char *body)
{
    return stub_http(stub, .path = "/orders", .headers = text("Idempotency-Key: %s", key),
                     .body = quoted(body));
}

static struct reply *look_up(const struct stub *stub, const char *key)
{
    return stub_http(stub, .path = text("/orders/by-key/%s", key));
}

STORY(stub, one_key_is_one_order)
{
    struct stub *stub = stub_start();
    struct reply *first = send_order(stub, "k", "{'order_id': 'o'}");
    struct reply *again = send_order(stub, "k", "{'order_id': 'o'}");

    assert_status(first, 201);
    assert_at(first, "/status", "confirmed");
    assert_at(first, "/order_id", "o");
    assert_at(first, "/idempotency_key", "k");
    assert_status(again, 200);
    cr_assert_str_eq(again->body, first->body);
    cr_assert_str_eq(look_up(stub, "k")->body, first->body);
    assert_status(send_order(stub, "k", "{'order_id': 'o', 'more': 1}"), 409);
    assert_status(look_up(stub, "other"), 404);
    assert_status(stub_http(stub, .path = "/orders/by-key/k", .headers = "Supplier-Id: other"), 404);
    cr_assert_eq(stub_orders(stub, NULL), 1);
    assert_at(stub_ledger(stub), "/orders/0/requests", "3");
}

STORY(stub, it_can_keep_duplicates)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct reply *first = send_order(stub, "k", "{'order_id': 7}");

    assert_status(send_order(stub, "k", "{'order_id': 7}"), 201);
    stub_kill(stub);
    stub_restart(stub);
    cr_assert_eq(stub_orders(stub, "7"), 2);
    cr_assert_str_eq(look_up(stub, "k")->body, first->body);
}

STORY(stub, the_ledger_survives_a_kill_and_a_torn_line)
{
    struct stub *stub = stub_start();
    const char *odd = "{'order_id': 'tab\\t line\\n slash\\\\t'}";

    assert_status(send_order(stub, "k", odd), 201);
    assert_status(send_order(stub, "k", odd), 200);
    const char *before = stub_ledger(stub)->body;

    stub_kill(stub);
    scratch_file(strrchr(stub->ledger_file, '/') + 1,
                 text("%s2027-01-01T00:0", file_read(stub->ledger_file)));
    stub_restart(stub);
    cr_assert_str_eq(stub_ledger(stub)->body, before);
    assert_status(send_order(stub, "k", odd), 200);
    stub_kill(stub);
    stub_restart(stub);
    assert_at(stub_ledger(stub), "/orders/0/requests", "3");
}

STORY(stub, each_fault_does_what_it_says_once)
{
    static const struct {
        const char *mode;
        int status, orders;
    } cases[] = {
        { "reject", 422, 0 },       { "unavailable", 503, 0 },
        { "throttle", 429, 0 },     { "drop_before_commit", 0, 0 },
        { "accept_async", 202, 1 }, { "drop_after_commit", 0, 1 },
        { "truncate", 0, 1 },       { "error_after_commit", 500, 1 },
        { "wrong_order", 200, 1 },  { "timeout_after_commit", 408, 1 },
        { "no_json", 201, 1 },
    };
    struct stub *stub = stub_start();

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        stub_fault(stub, cases[i].mode, 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *mode = cases[i].mode;
        struct reply *reply = send_order(stub, mode, text("{'order_id': '%s'}", mode));

        assert_status(reply, cases[i].status);
        cr_assert_not(same(at(reply, "/status"), "confirmed") && same(at(reply, "/order_id"), mode), "%s",
                      mode);
        cr_assert_eq(stub_orders(stub, mode), cases[i].orders, "%s", mode);
    }
    stub_fault(stub, "query_down", 100);
    assert_status(send_order(stub, "k", "{'order_id': 'o'}"), 201);
    assert_status(look_up(stub, "k"), 503);
    stub_fault(stub, "query_down", 0);
    assert_status(look_up(stub, "k"), 200);
    assert_status(stub_http(stub, .path = "/faults", .body = quoted("{'mode': 'sloow'}")), 400);
}

STORY(stub, a_gateway_hides_an_order_that_is_there)
{
    struct stub *stub = stub_start();

    assert_at(stub_http(stub, .path = "/orders/search/k"), "/data", "[]");
    assert_status(send_order(stub, "k", "{'order_id': 'o'}"), 201);
    stub_fault(stub, "query_no_route", 1);
    stub_fault(stub, "query_no_page", 1);
    stub_fault(stub, "query_busy", 1);
    stub_fault_with(stub, "query_down", 1, "'status': 410, 'body': 'gone'");
    assert_at(look_up(stub, "k"), "/message", "no route");
    cr_assert_null(look_up(stub, "k")->json);
    struct reply *busy = look_up(stub, "other");
    assert_status(busy, 200);
    assert_at(busy, "/errors/0", "busy");

    struct reply *replaced = look_up(stub, "k");
    assert_status(replaced, 410);
    cr_assert_str_eq(replaced->body, "gone");
    assert_at(stub_http(stub, .path = "/orders/search/k"), "/data/0/order_id", "o");
}

STORY(stub, a_body_that_names_a_fault_meets_it_every_time)
{
    struct stub *stub = stub_start();

    stub_fault(stub, "reject", 1);
    for (int i = 0; i < 2; i++)
        assert_status(send_order(stub, "k", "{'order_id': 'o', 'stub_fault': 'unavailable'}"), 503);
    assert_status(send_order(stub, "k", "{'order_id': 'o'}"), 422);
}

STORY(stub, slow_commits_and_then_holds_its_reply)
{
    struct stub *stub = stub_start();
    int sender = socket_to(stub->port);

    stub_fault(stub, "slow", 1);
    http_write(sender, (struct request){
                           .path = "/orders", .headers = "Idempotency-Key: k", .body = "{\"order_id\":1}" });
    eventually(stub_held(stub) == 1);
    assert_contains(file_read(stub->ledger_file), "\torder\tdefault\tk\t1\t");
    cr_assert_not(socket_is_readable(sender, 0));
    stub_release(stub);
    assert_status(http_finish(sender), 201);
    eventually(contains(file_read(stub->log_file), "fault=slow commit=yes duration_ms="));
}

STORY(stub, it_shows_what_arrived)
{
    struct stub *stub = stub_start();

    assert_status(stub_http(stub, .path = "/webhook?a=b", .headers = "Webhook-Id: W", .body = "a=1.10 \"\n"),
                  200);
    assert_at(stub_requests(stub), "/requests/0/path", "/webhook?a=b");
    assert_at(stub_requests(stub), "/requests/0/headers/webhook-id", "W");
    assert_at(stub_requests(stub), "/requests/0/body", "a=1.10 \"\n");
    cr_assert_eq(stub_count(stub, "POST", "/webhook"), 1);
}

STORY(stub, it_refuses_a_file_that_is_no_ledger)
{
    const char *notes = scratch_file("notes", "keep this\n");
    struct outcome run = run_program(ARGS(built("taskwell-stub"), "--ledger", notes), NULL);

    assert_exit(run, 1);
    assert_contains(run.err, "line 1");
    cr_assert_str_eq(file_read(notes), "keep this\n");
}
