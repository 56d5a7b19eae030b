/* Suppliers that want another method, key, login or body, and what is kept of their words. */
#include "test/support/browser.h"
#include "test/support/orders.h"

#define DELIVERY "'kind': 'deliver', 'to': 'acme', 'order_id': '7'"

STORY(deliver_fit, each_method_is_written_once_on_a_connection_that_dies)
{
    for (const char *const *method = ARGS("PUT", "PATCH", "DELETE"); *method != NULL; method++) {
        struct mock *mock = mock_start();
        struct daemon *daemon = daemon_start(
            "workers = 1\n[supplier.acme]\nurl = %s/o\nquery_url = %s/q\nmethod = %s\n" UNHURRIED, mock->url,
            mock->url, *method);

        mock_reply(mock, 201, confirmation("a"));
        mock_add(mock, .then = THEN_CLOSE);
        mock_reply(mock, 200, confirmation("b"));
        place_order(daemon, "a", "acme");
        await_state(daemon, "a", "Succeeded");
        place_order(daemon, "b", "acme");
        assert_attempts(await_state(daemon, "b", "Succeeded"), "send:disconnected query");
        assert_contains(mock_request(mock, 1), text("%s /o HTTP/1.1\r\n", *method));
        cr_assert_str_eq(body_in(mock_request(mock, 1)), quoted("{'order_id': 'b'}"));
        assert_contains(mock_request(mock, 2), "GET /q HTTP/1.1\r\n");
        cr_assert_eq(mock_count(mock), 3);
        daemon_stop(daemon);
    }
}

STORY(deliver_fit, a_uuid_key_is_the_same_wherever_it_is_sent_or_shown)
{
    struct mock *mock = mock_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s/o\nquery_url = %s/q/{key}\nkey_format = uuid\n"
                     "key_header = Request-Id\nkey_in_body = /k\npaused = yes\n" UNHURRIED,
                     mock->url, mock->url);
    const char *key =
        at(submit(daemon, "{'id': 'a', " DELIVERY ", 'payload': {'k': null , 'n': 1.10}}"), "/delivery/key");

    assert_sql(daemon->database, "t",
               "SELECT '%s' ~ '^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$'", key);
    assert_at(get(daemon, "/tasks"), "/tasks/0/delivery/key", key);
    assert_problem(submit(daemon, "{'id': 'b', " DELIVERY ", 'payload': {'n': 1}}"), 400, "invalid_task");

    mock_add(mock, .then = THEN_CLOSE);
    mock_reply(mock, 200,
               text("{'idempotency_key': '%s', %s", sql(daemon->database, "SELECT upper('%s')", key),
                    confirmation("7") + 1));
    daemon_configure(daemon,
                     "[supplier.acme]\nurl = %s/o\nquery_url = %s/q/{key}\nkey_format = uuid\n"
                     "key_header = Request-Id\nkey_in_body = /k\n" UNHURRIED,
                     mock->url, mock->url);
    daemon_reload(daemon);

    struct reply *task = await_state(daemon, "a", "Succeeded");
    const char *send = mock_request(mock, 0);
    assert_at(task, "/delivery/key", key);
    assert_at(get(daemon, "/tasks"), "/tasks/0/delivery/key", key);
    assert_contains(send, text("\r\nRequest-Id: %s\r\n", key));
    cr_assert(!contains(send, "Idempotency-Key"));
    cr_assert_str_eq(body_in(send), quoted(text("{'k': '%s' , 'n': 1.10}", key)));
    assert_at(task, "/delivery/attempts/0/request_digest",
              sql(daemon->database, "SELECT left(encode(sha256('%s'), 'hex'), 32)", body_in(send)));
    assert_contains(mock_request(mock, 1), text("GET /q/%s ", key));
}

STORY(deliver_fit, a_basic_login_is_sent_at_once_and_a_challenge_repeats_nothing)
{
    struct mock *mock = mock_start();

    setenv("PASSWORD", "hush:1234", true);
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s\nbasic_user = me\nbasic_password = env:PASSWORD\n"
                     "content_type = application/x-www-form-urlencoded\nunprocessed_statuses =\n" UNHURRIED,
                     mock->url);

    mock_add(mock, .bytes = "HTTP/1.1 401 No\r\nWWW-Authenticate: Digest realm=\"r\", nonce=\"n\"\r\n"
                            "WWW-Authenticate: Basic realm=\"r\"\r\nContent-Length: 29\r\n\r\n"
                            "bWU6aHVzaDoxMjM0 me:hush:1234");
    accept_task(daemon, "{'id': 'a', " DELIVERY ", 'payload': {'To': '+1 5', 'n': 2}}");
    assert_at(await_person(daemon, "a"), "/delivery/attempts/0/response", "[secret] me:[secret]");
    assert_contains(mock_request(mock, 0), "\r\nAuthorization: Basic bWU6aHVzaDoxMjM0\r\n");
    cr_assert_str_eq(body_in(mock_request(mock, 0)), "To=%2B1+5&n=2");
    cr_assert_eq(mock_count(mock), 1);
    assert_problem(submit(daemon, "{'id': 'b', " DELIVERY ", 'payload': {'To': [1]}}"), 400, "invalid_task");
}

#define BY_SHOP                                                                                              \
    "[supplier.acme]\nurl = %s/{param.shop}/o/{order_id}\nquery_url = %s/{param.shop}/q\nquery_method = "    \
    "POST\n"                                                                                                 \
    "query_body = {\"shop\": \"{param.shop}\", \"id\": \"{order_id}\"}\nheader.Shop = "                      \
    "{param.shop}\n" UNHURRIED

STORY(deliver_fit, params_and_order_ids_stay_text)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start(BY_SHOP, mock->url, mock->url);
    const char *odd = "../a?\\'b#";

    mock_add(mock, .then = THEN_CLOSE);
    mock_reply(mock, 200, confirmation(odd));
    accept_task(daemon,
                "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': '%s', 'params': {'shop': '%s'}}",
                odd, odd);
    assert_at(await_state(daemon, "a", "Succeeded"), "/params/shop", "../a?\"b#");
    assert_contains(mock_request(mock, 0), "POST /..%2Fa%3F%22b%23/o/..%2Fa%3F%22b%23 HTTP/1.1\r\n");
    assert_contains(mock_request(mock, 0), "\r\nShop: ../a?\"b#\r\n");

    const char *query = mock_request(mock, 1);
    assert_contains(query, "POST /..%2Fa%3F%22b%23/q HTTP/1.1\r\n");
    assert_contains(query, "\r\nContent-Type: application/json\r\n");
    cr_assert(!contains(query, "Idempotency-Key"));
    cr_assert_str_eq(body_in(query), quoted(text("{'shop': '%s', 'id': '%s'}", odd, odd)));

    for (const char *const *params =
             ARGS("{'shop': '..'}", "{'shop': 'a\\r\\nB: c'}", "{'shop': ''}", "{'shop': 1}",
                  "{'shop': 'a', 'shop': 'b'}", "{'shop': 'a', 'b c': 'd'}", "[]");
         *params != NULL; params++) {
        const char *id = text("%lld", (long long)rows_where(daemon->database, "true"));

        assert_problem(submit(daemon, "{'id': 'b', " DELIVERY ", 'params': %s}", *params), 400,
                       "invalid_task");
        sql(daemon->database, "SELECT taskwell.submit('%s')",
            quoted(text("{'id': '%s', " DELIVERY ", 'params': %s}", id, *params)));
        assert_at(await_state(daemon, id, "Failed"), "/error/code", "invalid_task");
    }
    assert_contains(at(submit(daemon, "{'id': 'b', " DELIVERY "}"), "/detail"), "lacks \"shop\"");
    cr_assert_eq(mock_count(mock), 2);
}

STORY(deliver_fit, a_control_is_asked_for_with_its_own_params_and_shows_nothing)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start(BY_SHOP "settle = 1ms\n" ONE_ROUND, mock->url, mock->url);

    mock_reply(mock, 201, confirmation("hush"));
    accept_task(
        daemon,
        "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': 'hush', 'params': {'shop': 'hush'}}");
    await_state(daemon, "a", "Succeeded");

    mock_add(mock, .then = THEN_CLOSE);
    mock_reply(mock, 404, "{'error': 'nothing like hus'}");
    accept_task(daemon, "{'id': 'b', " DELIVERY ", 'params': {'shop': 'mine'}}");

    struct reply *task = await_person(daemon, "b");
    int last = count_at(task, "/delivery/attempts") - 1;
    assert_at(task, text("/delivery/attempts/%d/action", last), "control");
    assert_at(task, text("/delivery/attempts/%d/response", last), ABSENT);
    assert_contains(at(task, "/delivery/attempts/1/response"), "nothing like");
    assert_contains(mock_request(mock, last + 1), "POST /hush/q ");
    cr_assert_str_eq(body_in(mock_request(mock, last + 1)), quoted("{'shop': 'hush', 'id': 'hush'}"));
    cr_assert(!contains(task->body, "hush"));
}

STORY(deliver_fit, a_stored_task_that_lacks_a_param_waits_quietly)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED ONE_ROUND "header.Shop = {param.shop}");

    sql(daemon->database, "SELECT taskwell.submit('%s')", quoted("{'id': 'a', " ORDER_FOR("acme") "}"));
    eventually(same(at(get(daemon, "/tasks/a"), "/delivery/reason"), "not_configured"));
    eventually(same(at(get(daemon, "/summary"), "/open/0/configured"), "false"));
    throughout(500 * MILLISECOND, starts_of(daemon->database, "a") <= 3);
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 0);

    daemon_configure(daemon, "[supplier.acme]\n%s" UNHURRIED ONE_ROUND, stub->supplier);
    daemon_reload(daemon);
    assert_attempts(await_confirmed(daemon, stub, "a"), "send");
}

STORY(deliver_fit, a_bad_attempt_keeps_the_words_and_the_location_of_its_reply)
{
    struct mock *mock = mock_start();

    setenv("AUTH", "Bearer hush-1234", true);
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = %s\nquery_url = %s/{order_id}\n"
                                         "header.Authorization = env:AUTH\n" UNHURRIED,
                                         mock->url, mock->url);

    mock_add(mock, .bytes = "HTTP/1.1 307 There\r\nLocation: /v2?t=hush-1234\r\nContent-Length: 0\r\n\r\n");
    mock_reply(mock, 400, text("hush-1234 \xFF%s", repeated("x", 2000)));
    mock_reply(mock, 200, "{'order_id': 'a', 'idempotency_key': 'of another tenant'}");
    mock_reply(mock, 200, confirmation("a"));
    place_order(daemon, "a", "acme");

    struct reply *task = await_state(daemon, "a", "Succeeded");
    assert_attempts(task, "send:http_307 query:http_400 query:mismatch query");
    assert_at(task, "/delivery/attempts/0/location", "/v2?t=[secret]");
    assert_at(task, "/delivery/attempts/1/response", text("[secret] \uFFFD%s", repeated("x", 1024 - 12)));
    cr_assert_eq(occurrences(task->body, "\"response\""), 1);
    cr_assert_eq(mock_count(mock), 4);
}

STORY(deliver_fit, the_client_and_the_console_take_params_and_show_the_reply_as_text)
{
    const char *trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    struct mock *mock = mock_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s/{param.a}/{param.b}\n" UNHURRIED, mock->url);

    mock_add(mock,
             .bytes = "HTTP/1.1 302 There\r\nLocation: /new\r\nContent-Length: 15\r\n\r\n<img src=x>\033[2J");
    struct outcome shown =
        taskwell("submit", "--url", daemon->url, "--id", "a", "--to", "acme", "--order-id", "7", "--param",
                 "a=1:2", "--param", "b=3=4", "--traceparent", trace, "--wait");

    assert_exit(shown, 5);
    assert_contains(mock_request(mock, 0), "POST /1%3A2/3%3D4 ");
    assert_contains(mock_request(mock, 0), trace);
    assert_contains(shown.out, "location: /new, response: <img src=x>");
    cr_assert_null(strchr(shown.out, '\033'));
    assert_exit(taskwell("submit", "--url", daemon->url, "--to", "acme", "--param", "a"), 2);

    struct browser *browser = browser_open(text("%s/#/tasks/a", daemon->url));
    eventually(browser_shows(browser, ".timeline .response", "<img src=x>"));
    cr_assert(browser_shows(browser, ".timeline", "Points to /new") &&
              browser_shows(browser, "dl", "b: 3=4"));
    browser_close(browser);
}

STORY(deliver_fit, a_query_by_a_key_that_no_send_carries_proves_no_absence)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start(
        "[supplier.acme]\nurl = %s/o\nquery_url = %s/q/{key}\nkey_header =\nsettle = 1ms\n" UNHURRIED
            ONE_ROUND,
        mock->url, mock->url);

    mock_add(mock, .then = THEN_CLOSE);
    mock_reply(mock, 404, "{}");
    place_order(daemon, "a", "acme");
    assert_at(await_person(daemon, "a"), "/delivery/reason", "query_unproven");
    for (int i = 1; i < (int)mock_count(mock); i++)
        assert_contains(mock_request(mock, i), "GET /q/");
}
