/* Suppliers that hang, lie, babble or are down cost a bounded attempt and hold nobody else up. */
#include "test/support/orders.h"

#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"

static const char *whole(const char *head, const char *body)
{
    return text("HTTP/1.1 %s\r\nContent-Length: %zu\r\n\r\n%s", head, strlen(body), quoted(body));
}

STORY(deliver_misbehaving, no_bad_reply_confirms_or_wedges)
{
    const char *good = confirmation("7"), *block = repeated("x", 0x8000);
    struct mock *elsewhere = mock_start();
    const struct {
        const char *reason;
        struct mock_answer answer;
    } cases[] = {
        { "read_timeout", { .bytes = "" } },
        { "read_timeout", { .bytes = OK "Content-Length: 100\r\n\r\n{" } },
        { "read_timeout", { .bytes = CHUNKED, .forever = "1\r\n \r\n", .pause = 20 * MILLISECOND } },
        { "read_timeout", { .bytes = OK "X: ", .forever = "x", .pause = 20 * MILLISECOND } },
        { "read_timeout", { .forever = "HTTP/1.1 100 Continue\r\n\r\n", .pause = 20 * MILLISECOND } },
        { "disconnected", { .then = THEN_CLOSE } },
        { "disconnected", { .then = THEN_RESET } },
        { "truncated", { .bytes = OK "Content-Le", .then = THEN_CLOSE } },
        { "truncated",
          { .bytes = text(OK "Content-Length: 999\r\n\r\n%s", quoted(good)), .then = THEN_CLOSE } },
        { "truncated",
          { .bytes = text(CHUNKED "%zx\r\n%s\r\n", strlen(good), quoted(good)), .then = THEN_CLOSE } },
        { "truncated", { .bytes = CHUNKED "zz\r\n" } },
        { "truncated", { .bytes = "HTTP/1.1 422 No\r\nServer: x\r\n", .then = THEN_CLOSE } },
        { "malformed", { .bytes = text(OK "\r\n%.40s", quoted(good)), .then = THEN_CLOSE } },
        { "malformed", { .bytes = "\x16\x03\x01\0\xFF\r\n\r\n", .size = 9, .then = THEN_CLOSE } },
        { "malformed", { .bytes = whole("200 OK", repeated("[", 500000)) } },
        { "malformed", { .bytes = whole("200 OK", "{'order_id': '7\xFF'}") } },
        { "too_large", { .bytes = CHUNKED, .forever = text("8000\r\n%s\r\n", block) } },
        { "too_large", { .bytes = whole("200 OK", text("%s%s", good, repeated(" ", 1 << 20))) } },
        { "too_large", { .bytes = OK "X: ", .forever = block } },
        { "too_large", { .bytes = OK, .forever = text("X: %s\r\n", block) } },
        { "too_large", { .forever = repeated("HTTP/1.1 100 Continue\r\n\r\n", 1000) } },
        { "mismatch", { .bytes = whole("200 OK", confirmation("8")) } },
        { "mismatch", { .bytes = whole("200 OK", text("[%s0]", repeated("0,", 500000))) } },
        { "accepted", { .bytes = whole("202 Accepted", good) } },
        { "http_302", { .bytes = whole(text("302 Found\r\nLocation: %s/", elsewhere->url), good) } },
        { "http_307", { .bytes = whole(text("307 Again\r\nLocation: %s/", elsewhere->url), good) } },
        { "http_417", { .bytes = whole("417 Expectation Failed", good) } },
        { "http_999", { .bytes = whole("999 What", good) } },
    };
    struct mock *mocks[COUNT_OF(cases)];
    const char *settings = "workers = 1\nmax_active = 64\n";

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool is_timed = same(cases[i].reason, "read_timeout");

        mocks[i] = mock_start();
        mock_add_answer(mocks[i], cases[i].answer);
        settings = text("%s[supplier.s%zu]\nurl = %s\nmax_sends = 1\n%s", settings, i, mocks[i]->url,
                        is_timed ? "connect_timeout = 1s\nread_timeout = 500ms\n" : UNHURRIED);
    }

    struct daemon *daemon = daemon_start("%s", settings);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        accept_task(daemon, "{'id': '%zu', 'kind': 'deliver', 'to': 's%zu', 'order_id': '7'}", i, i);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply *task = await_person(daemon, text("%zu", i));

        cr_expect(same(at(task, "/delivery/reason"), cases[i].reason), "not %s: %s", cases[i].reason,
                  task->body);
        cr_expect_eq(mock_count(mocks[i]), 1, "case %zu", i);
    }
    cr_assert_eq(mock_count(elsewhere), 0);
    eventually(active_slots(daemon) == 0);
}

STORY(deliver_misbehaving, odd_but_whole_replies_count)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\nurl = %s\n" UNHURRIED, mock->url);

    mock_add(mock, .bytes = text("HTTP/1.1 103 Hints\r\n\r\n%s", whole("201 Created", confirmation("a"))));
    mock_add(mock, .bytes = text("HTTP/1.0 200 OK\n\n%s", quoted(confirmation("b"))), .then = THEN_CLOSE);
    for (const char *const *id = ARGS("a", "b"); *id != NULL; id++) {
        place_order(daemon, *id, "acme");
        assert_at(await_state(daemon, *id, "Succeeded"), "/result", "S-1");
    }

    mock_reply(mock, 201, "{'order_id': 'c', 'status': 'rejected', 'supplier_order_id': 'S-1'}");
    place_order(daemon, "c", "acme");
    assert_at(await_state(daemon, "c", "Failed"), "/delivery/outcome", "REJECTED");

    mock_add(mock, .bytes = "HTTP/1.1 422 No\r\nContent-Length: 4\r\n\r\n\0\xFF\x1B.", .size = 42);
    place_order(daemon, "d", "acme");
    assert_at(await_state(daemon, "d", "Failed"), "/error/message", "\xEF\xBF\xBD\xEF\xBF\xBD\x1B.");
}

STORY(deliver_misbehaving, silent_queries_end_with_a_person)
{
    struct mock *mock = mock_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s\nquery_url = %s/{key}\nkey_retention = forever\n"
                     "connect_timeout = 500ms\nread_timeout = 100ms\n" ONE_ROUND,
                     mock->url, mock->url);

    place_order(daemon, "a", "acme");
    assert_at(await_person(daemon, "a"), "/delivery/reason", "read_timeout");
    eventually(mock_count(mock) >= 2);
    cr_assert_leq(mock_count(mock), 4);
    for (int i = 1; i < mock_count(mock); i++)
        assert_contains(mock_request(mock, i), "GET /");
}

STORY(deliver_misbehaving, a_hanging_supplier_leaves_room_for_others)
{
    struct stub *hanging = stub_start(), *healthy = stub_start();
    struct daemon *daemon =
        daemon_start("grace = 10ms\n[supplier.hanging]\n%s" UNHURRIED "[supplier.acme]\n%s" UNHURRIED,
                     hanging->supplier, healthy->supplier);

    stub_fault(hanging, "slow", 1000);
    queue_orders(daemon, "hanging", 1000, "hanging");
    eventually(stub_held(hanging) == 12);
    assert_at(place_order(daemon, "waiting", "hanging"), "/state", "Queued");
    assert_at(place_order(daemon, "direct", "acme"), "/state", "Running");
    queue_orders(daemon, "acme", 50, "acme");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 51);
    cr_assert_eq(stub_orders(healthy, NULL), 51);
    cr_assert_eq(stub_orders(hanging, NULL), 12);
}

STORY(deliver_misbehaving, a_backlog_outlasts_an_outage_and_drains)
{
    enum { BACKLOG = 200 };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%s" UNHURRIED "max_sends = 1\n"
                                         "retry_schedule = 10ms, 10ms, 10ms, 10ms, 10ms",
                                         stub->supplier);
    const char *tried = "SELECT count(*) FROM taskwell.task WHERE started_at IS NOT NULL";

    /* Were rounds spent while it is down, every order would have failed by the time that it is back. */
    stub_kill(stub);
    queue_orders(daemon, "acme", BACKLOG, "acme");
    eventually(sql_number(daemon->database, "%s", tried) >= 5);
    throughout(1200 * MILLISECOND, sql_number(daemon->database, "%s", tried) <= 24);
    stub_restart(stub);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == BACKLOG);
    cr_assert_eq(stub_orders(stub, NULL), BACKLOG);
}
