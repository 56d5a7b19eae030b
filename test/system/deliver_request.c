/* What goes to a supplier: bytes, templates, secrets, prechecks and TLS. */
#include <time.h>

#include "base/times.h"
#include "test/support/orders.h"

STORY(deliver_request, payload_bytes_arrive_unchanged)
{
    const char *payloads[] = {
        quoted("{ 'z': 1.10,\n\t'a': 123456789012345678901234567890, 'a': '\\u0000\\/é\\ud83d\\ude00', 'e': "
               "1E+2 }"),
        text("\"%s\"", repeated("0123456789", 104000)),
    };
    struct mock *mock = mock_start();

    /* A proxy in the environment must not be used. */
    setenv("http_proxy", text("http://127.0.0.1:%d", free_port()), true);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = %s\n" UNHURRIED, mock->url);

    mock_reply(mock, 201, confirmation("7"));
    for (int i = 0; i < (int)COUNT_OF(payloads); i++) {
        const char *head =
            quoted(text("{'id': '%d', 'kind': 'deliver', 'to': 'acme', 'order_id': '7', 'delay': %s,"
                        " 'payload':",
                        i, i == 0 ? "'1ms'" : "null"));

        assert_status(http(daemon, .path = "/tasks", .body = text("%s %s }", head, payloads[i])), 202);
        await_state(daemon, text("%d", i), "Succeeded");
        cr_assert(same(body_in(mock_request(mock, i)), payloads[i]));
    }
}

STORY(deliver_request, templates_and_pointers_fit_another_api)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start("[supplier.acme]\n" UNHURRIED "url = %s/v1/{order_id}?k={key}\n"
                                         "query_url = %s/v1/jobs/{reference}\n"
                                         "content_type = application/x-www-form-urlencoded\n"
                                         "header.X-Order = {order_id}/{reference}\n"
                                         "order_id_at = /meta/order\nreference_at = /id\nquery_at = /jobs/0\n"
                                         "confirmed_values = paid, shipped",
                                         mock->url, mock->url);

    mock_reply(mock, 200, "{'id': 'j/1', 'status': 'new', 'meta': {'order': '../a b?é'}}");
    mock_reply(mock, 200, "{'jobs': [{'id': 'j/1', 'status': 'paid', 'meta': {'order': '../a b?é'}}]}");
    accept_task(
        daemon,
        "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': '../a b?é', 'payload': 'n=1&t=\\u00e9'}");

    struct reply *task = await_state(daemon, "a", "Succeeded");
    const char *key = at(task, "/delivery/key"), *send = mock_request(mock, 0),
               *query = mock_request(mock, 1);
    assert_at(task, "/result", "j/1");
    assert_contains(send, text("POST /v1/..%%2Fa%%20b%%3F%%C3%%A9?k=%s HTTP/1.1\r\n", key));
    assert_contains(send, "\r\nContent-Type: application/x-www-form-urlencoded\r\n");
    cr_assert_str_eq(body_in(send), "n=1&t=é");
    assert_contains(query, "GET /v1/jobs/j%2F1 HTTP/1.1\r\n");
    assert_contains(query, "\r\nX-Order: ../a b?é/j/1\r\n");
    assert_contains(query, text("\r\nIdempotency-Key: %s\r\n", key));
    cr_assert_str_eq(body_in(query), "");
}

STORY(deliver_request, a_precheck_comes_before_each_resend)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *shop = mock_start();
    struct daemon *daemon = daemon_with_stub(
        stub,
        text(UNHURRIED QUICK_ROUNDS "unprocessed_statuses = 503\nprecheck_url = %s/{order_id}", shop->url));

    mock_reply(shop, 404, "");
    mock_reply(shop, 200, "");
    mock_reply(shop, 410, "");
    stub_fault(stub, "unavailable", 1);
    place_order(daemon, "a", "acme");
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:http_503 precheck:http_404 precheck send");

    stub_fault(stub, "unavailable", 1);
    place_order(daemon, "b", "acme");
    assert_at(await_state(daemon, "b", "Failed"), "/error/code", "withdrawn");
    assert_contains(mock_request(shop, 2), "GET /b ");
    cr_assert_eq(stub_orders(stub, "b"), 0);
}

STORY(deliver_request, retry_after_is_seconds_or_a_date_and_at_most_a_day)
{
    time_t in_two_hours = time(NULL) + 7200;
    char date[64];
    strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime(&in_two_hours));

    const struct {
        const char *value;
        usec wait;
    } asks[] = {
        { "3600", HOUR },
        { "  3599.5 ", HOUR },
        { "3600\r\nretry-after: 7200\r\nRetry-After: 1", 2 * HOUR },
        { date, 2 * HOUR },
        { "Sunday, 06-Nov-94 11:00:00 GMT\r\nDate: Sun, 06 Nov 1994 08:00:00 GMT", 3 * HOUR },
        { "999999999999999999999999", DAY },
        { "soon", 10 * MINUTE },
    };
    struct mock *mock = mock_start();
    const char *suppliers = "";

    /* One for each, since a Retry-After also holds back its supplier's other tasks. */
    for (size_t i = 0; i < COUNT_OF(asks); i++)
        suppliers = text("%s[supplier.s%zu]\nurl = %s\nmax_sends = 1\nretry_schedule = 10m\n" UNHURRIED,
                         suppliers, i, mock->url);

    struct daemon *daemon = daemon_start("%s", suppliers);
    for (size_t i = 0; i < COUNT_OF(asks); i++) {
        usec due;

        mock_add(mock, .bytes = text("HTTP/1.1 429 No\r\nRetry-After: %s\r\nContent-Length: 0\r\n\r\n",
                                     asks[i].value));
        place_order(daemon, text("%zu", i), text("s%zu", i));
        cr_assert(
            moment_parse(span_of(at(await_state(daemon, text("%zu", i), "Queued"), "/next_run_at")), &due));
        cr_expect(llabs(due - clock_wall() - asks[i].wait - MINUTE) < 2 * MINUTE, "%s", asks[i].value);
    }
}

STORY(deliver_request, secrets_rotate_and_stay_secret)
{
    struct mock *mock = mock_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s\nheader.Authorization = file:%s\n" UNHURRIED, mock->url,
                     scratch_file("auth", "Bearer hush-first\n"));

    mock_reply(mock, 422, "{'error': 'hush-first may not order this'}");
    place_order(daemon, "a", "acme");
    assert_contains(at(await_state(daemon, "a", "Failed"), "/error/message"), "[secret] may not order this");
    assert_contains(mock_request(mock, 0), "\r\nAuthorization: Bearer hush-first\r\n");

    mock_reply(mock, 422, "");
    scratch_file("auth", "Bearer hush-second\n");
    for (struct polling polling = polling_begin(PATIENCE);
         !contains(mock_request(mock, mock_count(mock) - 1), "Bearer hush-second\r\n");) {
        const char *id = text("%d", mock_count(mock));

        usleep(100 * MILLISECOND);
        cr_assert(polling_pause(&polling));
        place_order(daemon, id, "acme");
        await_state(daemon, id, "Failed");
    }

    const char *shown = get(daemon, "/tasks")->body;
    daemon_stop(daemon);
    cr_assert(!contains(shown, "hush") && !contains(daemon_log(daemon), "hush"));
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.task t WHERE t::text LIKE '%%hush%%'");
}

STORY(deliver_request, a_secret_url_stays_secret_when_it_is_echoed)
{
    struct mock *mock = mock_start();
    const char *path = "/t/hush1234/orders?api_key=hush%2F5678";

    setenv("ACME", text("%s%s", mock->url, path), true);
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = env:ACME\n" UNHURRIED);

    mock_reply(mock, 422, text("{'path': '%s', 'key': 'hush\\/5678'}", path));
    place_order(daemon, "a", "acme");
    assert_at(await_state(daemon, "a", "Failed"), "/error/message",
              quoted("{'path': '/t/[secret]/orders?api_key=[secret]', 'key': '[secret]'}"));
    assert_contains(mock_request(mock, 0), text("POST %s HTTP/1.1\r\n", path));

    mock_reply(mock, 201,
               "{'order_id': 'b', 'status': 'confirmed', 'supplier_order_id': 'hush1234/orders/7'}");
    place_order(daemon, "b", "acme");
    assert_at(await_state(daemon, "b", "Succeeded"), "/result", "[secret]/orders/7");

    struct outcome checked = taskwell("check", "--config", daemon->config);
    const char *shown = text("%s%s%s%s%s", get(daemon, "/tasks")->body, get(daemon, "/status")->body,
                             get(daemon, "/metrics")->body, checked.out, checked.err);
    daemon_stop(daemon);
    cr_assert(!contains(shown, "hush") && !contains(daemon_log(daemon), "hush"));
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.task t WHERE t::text LIKE '%%hush%%'");
}

STORY(deliver_request, hundreds_of_calls_at_once_are_each_made_once)
{
    enum { CALLS = 200 };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("workers = 1\nmax_active = 512\n[supplier.acme]\n%s" UNHURRIED, stub->supplier);

    for (int wave = 1; wave <= 2; wave++) {
        stub_fault(stub, "slow", CALLS);
        for (int i = 0; i < CALLS; i++)
            place_order(daemon, text("%d-%d", wave, i), "acme");
        eventually(stub_held(stub) == CALLS);
        stub_release(stub);
        eventually(rows_where(daemon->database, "state = 'Succeeded'") == wave * CALLS);
    }
    cr_assert_eq(stub_orders(stub, NULL), 2 * CALLS);
}

STORY(deliver_request, a_connection_that_ended_while_idle_costs_no_send)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.hook]\ncontract = webhook\nurl = %s\n"
                                         "header.user-agent = shop\n" UNHURRIED ONE_ROUND,
                                         mock->url);

    const char *fine = "HTTP/1.1 204 Fine\r\n\r\n";
    const struct mock_answer answers[] = {
        { .bytes = fine, .then = THEN_CLOSE },
        { .bytes = fine, .then = THEN_RESET },
        { .bytes = fine,
          .forever = "HTTP/1.1 408 Idle\r\nContent-Length: 0\r\n\r\n",
          .pause = 100 * MILLISECOND },
        { .bytes = fine, .then = THEN_CLOSE },
    };

    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        mock_add_answer(mock, answers[i]);
        place_order(daemon, text("%zu", i), "hook");
        assert_attempts(await_state(daemon, text("%zu", i), "Succeeded"), "send");
        eventually(mock_connections(mock) == 0);

        /* The worker has looked at its sockets since. */
        assert_status(get(daemon, "/status"), 200);
    }
    cr_assert_eq(mock_count(mock), COUNT_OF(answers));
    cr_assert(contains(mock_request(mock, 0), "\r\nuser-agent: shop\r\n") &&
              !contains(mock_request(mock, 0), "User-Agent"));
}

STORY(deliver_request, a_tenant_reaches_only_its_own_suppliers_and_orders)
{
    struct stub *stub = stub_start_keeping_duplicates();
    const char *shop = "token-of-the-shop-0123456789", *rival = "token-of-the-rival-0123456789";
    const char *claims = "X-Tenant: shop\nTenant: shop\nX-Forwarded-User: shop\nSupplier-Id: acme";

    setenv("SHOP", shop, true);
    setenv("RIVAL", rival, true);
    struct daemon *daemon = daemon_start("[tenant.shop]\ntoken = env:SHOP\nsuppliers = acme, shared\n"
                                         "[tenant.rival]\ntoken = env:RIVAL\nsuppliers = shared\n"
                                         "[supplier.acme]\n%s" UNHURRIED "[supplier.shared]\n%s" UNHURRIED,
                                         stub->supplier, stub->supplier);

    daemon->token = shop;
    const char *key = at(place_order(daemon, "a", "shared"), "/delivery/key");
    await_confirmed(daemon, stub, "a");

    daemon->token = rival;
    assert_problem(http(daemon, .path = "/tasks", .headers = claims,
                        .body = quoted("{'id': 'b', 'kind': 'deliver', 'to': 'acme', 'order_id': 'b'}")),
                   403, "not_allowed");
    assert_status(http(daemon, .path = "/tasks/a", .headers = claims), 404);
    assert_status(resolve(daemon, "a", "{'action': 'confirm'}"), 404);
    cr_assert(!same(at(place_order(daemon, "a", "shared"), "/delivery/key"), key));

    /* Nor through SQL, where no API stands in the way. */
    sql(daemon->database, "SELECT taskwell.submit('%s', 'rival')",
        quoted(
            "{'id': 'c', 'kind': 'deliver', 'to': 'acme', 'order_id': 'c', 'payload': {'order_id': 'c'}}"));
    assert_at(await_state(daemon, "c", "Failed"), "/delivery/outcome", "NOT_DELIVERED");
    await_state(daemon, "a", "Succeeded");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 2);
}

STORY(deliver_request, tls_is_verified_both_ways)
{
    const char *ours = make_certificate("ours", "client.test"),
               *theirs = make_certificate("theirs", "localhost");
    const char *misnamed = make_certificate("misnamed", "elsewhere.test");
    struct mock *open = mock_start_tls(theirs, scratch("theirs.key"), NULL);
    struct mock *guarded = mock_start_tls(theirs, scratch("theirs.key"), ours);
    struct mock *impostor = mock_start_tls(misnamed, scratch("misnamed.key"), NULL);
    const char *once = UNHURRIED ONE_ROUND "max_sends = 1\n";
    struct daemon *daemon =
        daemon_start("workers = 1\n[supplier.trusted]\n%surl = %s\nca_file = %s\n"
                     "[supplier.untrusted]\n%surl = %s\n"
                     "[supplier.misnamed]\n%surl = %s\nca_file = %s\n"
                     "[supplier.mutual]\n%surl = %s\nca_file = %s\nclient_cert = %s\nclient_key = %s\n"
                     "[supplier.anonymous]\n%surl = %s\nca_file = %s\n",
                     once, open->url, theirs, once, open->url, once, impostor->url, misnamed, once,
                     guarded->url, theirs, ours, scratch("ours.key"), once, guarded->url, theirs);

    mock_reply(open, 201, confirmation("trusted"));
    mock_reply(guarded, 201, confirmation("mutual"));
    for (const char *const *name = ARGS("trusted", "mutual"); *name != NULL; name++) {
        place_order(daemon, *name, *name);
        await_state(daemon, *name, "Succeeded");
    }

    /* None may borrow a connection that is still open. */
    for (const char *const *name = ARGS("untrusted", "misnamed"); *name != NULL; name++) {
        place_order(daemon, *name, *name);

        struct reply *task = await_state(daemon, *name, "Failed");
        assert_attempts(task, "send:tls_failed");
        assert_at(task, "/delivery/attempts/0/sent", "false");
        assert_at(task, "/delivery/outcome", "NOT_DELIVERED");
    }
    place_order(daemon, "anonymous", "anonymous");
    eventually(!same(at(get(daemon, "/tasks/anonymous"), "/delivery/attempts/0/reason"), ABSENT));
    cr_assert_eq(mock_count(open) + mock_count(guarded) + mock_count(impostor), 2);
}
