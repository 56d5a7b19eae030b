/* Events, and their deliveries to endpoints. */
#include "test/support/dump.h"
#include "test/support/endpoints.h"
#include "test/support/flows.h"

static const char *deliveries_of(struct daemon *daemon, const char *event)
{
    return sql(daemon->database,
               "SELECT string_agg(target, ' ' ORDER BY target) FROM taskwell.task WHERE parent = '%s'",
               event);
}

STORY(events, a_delivery_is_signed_and_keeps_the_reply)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();

    const char *secret =
        at(add_endpoint(daemon, "shop", "'account': 'c', 'headers': {'X-Shop': '{key} 7'}"), "/secret");
    const char *trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    accept_task(daemon,
                "{'id': 'e', 'kind': 'event', 'type': 'paid', 'account': 'c', 'priority': 3, "
                "'traceparent': '%s', 'payload': {'n':  1.10, 'x': '\\u0000'}}",
                trace);

    const char *request = received_request("shop", 0);
    struct reply *delivery = await_state(daemon, "e~to~shop", "Succeeded");
    cr_assert_str_eq(body_in(request), "{\"n\":  1.10, \"x\": \"\\u0000\"}");
    cr_assert(is_signed_by(request, secret));
    cr_assert_str_eq(header_in(request, "X-Shop"), "{key} 7");
    cr_assert_str_eq(header_in(request, "traceparent"), trace);
    assert_at(await_state(daemon, "e", "Succeeded"), "/result", "1");
    assert_at(delivery, "/delivery/key", header_in(request, "webhook-id"));
    assert_at(delivery, "/kind", "webhook");
    assert_at(delivery, "/endpoint", "shop");
    assert_at(delivery, "/account", "c");
    assert_at(delivery, "/event", "e");
    assert_at(delivery, "/priority", "3");
    assert_at(delivery, "/payload", ABSENT);
    assert_contains(at(delivery, "/delivery/attempts/0/response"), "POST /shop");

    const char *metrics = get(daemon, "/metrics")->body;
    assert_contains(metrics, "taskwell_outcomes_total{kind=\"webhook\",outcome=\"succeeded\"} 1\n");
    assert_contains(metrics, "taskwell_endpoint_call_duration_seconds_count 1\n");
    cr_assert_not(contains(metrics, "shop"));
}

STORY(events, patterns_choose_the_endpoints)
{
    const char *const cases[][2] = {
        { "order.paid", "all exact orders" },
        { "order.line.added", "all orders" },
        { "orderXpaid", "all" },
        { "a_b%\\\\", "all odd" },
        { "aXbY\\\\", "all" },
        { "taskwell.x", "own" },
        { "taskwell.y", "" },
    };
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "all", "");
    add_endpoint(daemon, "none", "'events': []");
    add_endpoint(daemon, "exact", "'events': ['order.paid']");
    add_endpoint(daemon, "orders", "'events': ['order.*', '*.paid']");
    add_endpoint(daemon, "odd", "'events': ['a_b%\\\\']");
    add_endpoint(daemon, "own", "'events': ['taskwell.x', 'taskwell.*']");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        accept_task(daemon, "{'id': '%zu', 'kind': 'event', 'type': '%s'}", i, cases[i][0]);
        await_state(daemon, text("%zu", i), "Succeeded");
        cr_assert_str_eq(deliveries_of(daemon, text("%zu", i)), cases[i][1]);
    }
    cr_assert_str_eq(body_in(received_request("own", 0)), "");

    struct reply *test =
        http(daemon, .method = "POST", .path = "/endpoints/none/test", .headers = "Prefer: wait=20");
    cr_assert_str_eq(deliveries_of(daemon, at(test, "/id")), "none");
    cr_assert_str_eq(body_in(received_request("none", 0)), "{\"type\":\"taskwell.test\"}");
}

STORY(events, none_reaches_another_account_or_tenant)
{
    setenv("ONE", "the-token-of-tenant-one", true);
    setenv("TWO", "the-token-of-tenant-two", true);
    setenv("PLAIN", "the-token-of-a-plain-one", true);

    struct daemon *daemon = daemon_start("%sendpoint_networks = 127.0.0.1/32\n"
                                         "[tenant.one]\ntoken = env:ONE\nendpoints = yes\n"
                                         "[tenant.two]\ntoken = env:TWO\nendpoints = yes\n"
                                         "[tenant.plain]\ntoken = env:PLAIN",
                                         with_secrets_key());
    struct mock *receiver = receiver_start();

    daemon->token = getenv("TWO");
    assert_status(
        put_endpoint(daemon, "a", text("{'url': '%s/other-tenant', 'account': 'A'}", receiver->url)), 201);
    add_endpoint(daemon, "only-two", "");
    send_event(daemon, "for-a", "'account': 'A'");
    daemon->token = getenv("ONE");
    add_endpoint(daemon, "a", "'account': 'A'");
    add_endpoint(daemon, "lower", "'account': 'a'");
    add_endpoint(daemon, "operator", "");
    assert_at(send_event(daemon, "for-a", "'account': 'A'"), "/result", "1");
    assert_at(send_event(daemon, "for-none", ""), "/result", "1");
    assert_at(send_event(daemon, "wild", "'account': '%'"), "/result", "0");
    assert_at(send_event(daemon, "aimed", "'account': 'A', 'endpoint': 'lower'"), "/result", "0");
    assert_problem(get(daemon, "/endpoints/only-two/secret"), 404, "not_found");
    assert_problem(get(daemon, "/endpoints?tenant=two"), 403, "not_allowed");
    cr_assert_eq(count_at(get(daemon, "/endpoints"), "/endpoints"), 3);
    for (const char *const *name = ARGS("a", "lower", "operator"); *name != NULL; name++) {
        assert_status(post(daemon, text("/endpoints/%s/replay", *name), text("{'id': 'to-%s'}", *name)), 202);
        assert_at(await_state(daemon, text("to-%s", *name), "Succeeded"), "/result", "0");
    }

    /* Nor can a delivery be written by hand. */
    const char *forged = text("'kind': 'webhook', 'endpoint': 'a', 'endpoint_uid': '%s'",
                              at(get(daemon, "/endpoints/a"), "/uid"));
    assert_problem(submit(daemon, "{'id': 'forged', %s}", forged), 400, "invalid_task");
    sql(daemon->database, "SELECT taskwell.submit('%s', 'one')",
        quoted(text("{'id': 'forged', %s}", forged)));
    sql(daemon->database, "SELECT taskwell.submit('%s', 'one')",
        quoted(text("{'id': 'to', 'to': 'a', %s}", forged)));
    assert_at(await_state(daemon, "forged", "Failed"), "/error/code", "invalid_task");
    assert_at(await_state(daemon, "to", "Failed"), "/error/code", "invalid_task");

    daemon->token = getenv("PLAIN");
    assert_problem(get(daemon, "/endpoints"), 403, "not_allowed");
    assert_problem(put_endpoint(daemon, "a", "{}"), 403, "not_allowed");
    assert_problem(submit(daemon, "{'id': 'e', 'kind': 'event', 'type': 'paid'}"), 403, "not_allowed");
    sql(daemon->database, "SELECT taskwell.submit('%s', 'plain')",
        quoted("{'id': 'e', 'kind': 'event', 'type': 'paid'}"));
    assert_at(await_state(daemon, "e", "Failed"), "/error/code", "invalid_task");

    eventually(rows_where(daemon->database, "finished_at IS NULL") == 0);
    cr_assert_eq(received(NULL), 3);
    cr_assert_str_eq(accepted_bodies("operator"), "\"for-none\"");
    cr_assert_str_neq(header_in(received_request("a", 0), "webhook-id"),
                      header_in(received_request("other-tenant", 0), "webhook-id"));
}

STORY(events, one_from_sql_goes_out_only_if_its_transaction_commits)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());
    struct database *session = database_session(daemon->database);

    receiver_start();
    add_endpoint(daemon, "shop", "'account': 'c'");
    for (const char *const *end = ARGS("ROLLBACK", "COMMIT"); *end != NULL; end++) {
        sql(session, "BEGIN");
        submit_by_sql(session, "{'id': 'charge', 'text': 'x'}");
        submit_by_sql(session,
                      "{'id': '%s', 'kind': 'event', 'type': 'paid', 'account': 'c', 'after': ['charge'], "
                      "'fill': {'/charge': 'charge'}, 'payload': {'charge': null}}",
                      *end);
        sql(session, "%s", *end);
    }
    await_state(daemon, "COMMIT~to~shop", "Succeeded");
    assert_status(post(daemon, "/endpoints/shop/replay", "{'id': 'r', 'all': true}"), 202);
    await_state(daemon, "COMMIT~to~shop~r", "Succeeded");
    cr_assert_str_eq(accepted_bodies("shop"),
                     "{\"charge\": \"completed:charge\"} {\"charge\": \"completed:charge\"}");
}

STORY(events, a_sequence_holds_at_each_endpoint_by_itself)
{
    enum { EVENTS = 20 };
    struct daemon *daemon = daemon_start("%sgrace = 0", with_secrets_key());
    struct buffer expected = { 0 };

    receiver_start();
    receiver_fails_every("flaky", 3);
    receiver_answers("hanging", HANGS);
    add_endpoint(daemon, "flaky", "'retry_schedule': ['10ms']");
    add_endpoint(daemon, "hanging", "");
    for (int i = 0; i < EVENTS; i++) {
        accept_task(daemon,
                    "{'id': 'e%d', 'kind': 'event', 'type': 'paid', 'sequence': 'order-1', 'payload': %d}", i,
                    i);
        buffer_printf(&expected, "%s%d", i > 0 ? " " : "", i);
    }
    await_state(daemon, text("e%d~to~flaky", EVENTS - 1), "Succeeded");
    cr_assert_str_eq(accepted_bodies("flaky"), keep(buffer_take(&expected)));
    cr_assert_gt(received("flaky"), EVENTS);
    cr_assert_eq(received("hanging"), 1);
    assert_blocked(daemon, "e2~to~hanging", "['e1~to~hanging']");
    assert_at(get(daemon, "/tasks/e2~to~hanging"), "/sequence", "order-1");

    /* The user's sequence is free, and a retry joins the endpoint's. */
    accept_task(daemon, "{'id': 'own', 'text': 'x', 'sequence': 'order-1'}");
    await_state(daemon, "own", "Succeeded");
    assert_at(cancel(daemon, "e2~to~hanging"), "/state", "Cancelled");
    assert_status(post(daemon, "/tasks/e2~to~hanging/retry", NULL), 202);
    assert_blocked(daemon, "e2~to~hanging~retry", text("['e%d~to~hanging']", EVENTS - 1));
}

STORY(events, retries_keep_the_webhook_id)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    receiver_answers("shop", 503);
    add_endpoint(daemon, "shop", "'retry_schedule': []");
    send_event(daemon, "e", "");
    assert_at(await_state(daemon, "e~to~shop", "Failed"), "/error/code", "gave_up");
    eventually(same(at(get(daemon, "/endpoints/shop"), "/last_failure/reason"), "http_503"));
    cr_assert_str_neq(at(get(daemon, "/endpoints/shop"), "/failing_since"), ABSENT);

    receiver_answers("shop", 200);
    assert_status(post(daemon, "/tasks/e~to~shop/retry", NULL), 202);
    await_state(daemon, "e~to~shop~retry", "Succeeded");
    cr_assert_str_eq(accepted_bodies("shop"), "\"e\"");
    cr_assert_str_eq(header_in(received_request("shop", 1), "webhook-id"),
                     header_in(received_request("shop", 0), "webhook-id"));
    eventually(same(at(get(daemon, "/endpoints/shop"), "/failing_since"), ABSENT));

    accept_task(daemon, "{'id': 'f', 'kind': 'event', 'type': 'paid', 'payload': 7, 'delay': '1h'}");
    assert_at(cancel(daemon, "f"), "/state", "Cancelled");
    assert_status(post(daemon, "/tasks/f/retry", NULL), 202);
    assert_at(await_state(daemon, "f~retry", "Succeeded"), "/result", "1");
    await_state(daemon, "f~retry~to~shop", "Succeeded");
    cr_assert_str_eq(accepted_bodies("shop"), "\"e\" 7");
}

STORY(events, no_send_begins_after_the_deadline)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "shop", "");
    post(daemon, "/endpoints/shop/pause", NULL);
    send_event(daemon, "e", "'deadline': '1500ms'");
    await_expired(daemon, "e~to~shop");
    cr_assert_eq(received(NULL), 0);
}

STORY(events, retention_takes_an_event_and_its_deliveries_together)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    receiver_answers("bad", 500);
    add_endpoint(daemon, "good", "");
    add_endpoint(daemon, "bad", "'retry_schedule': []");
    send_event(daemon, "e", "");
    await_state(daemon, "e~to~bad", "Failed");
    post(daemon, "/endpoints/bad/pause", NULL);
    assert_status(post(daemon, "/tasks/e~to~bad/retry", NULL), 202);
    assert_status(post(daemon, "/endpoints/good/replay", "{'id': 'r', 'all': true}"), 202);
    await_state(daemon, "e~to~good~r", "Succeeded");
    await_state(daemon, "r", "Succeeded");

    sql(daemon->database, "SELECT taskwell.prune(1, 100)");
    assert_sql(daemon->database, "e e~to~bad e~to~bad~retry e~to~good e~to~good~r r",
               "SELECT string_agg(id, ' ' ORDER BY id) FROM taskwell.task");
    delete_endpoint(daemon, "bad");
    await_state(daemon, "e~to~bad~retry", "Cancelled");
    assert_sql(daemon->database, "5", "SELECT taskwell.prune(1, 100)");
    assert_sql(daemon->database, "1", "SELECT taskwell.prune(1, 100)");
}

STORY(events, retention_takes_events_with_many_deliveries_a_few_at_a_time)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "a", "");
    copy_endpoint_paused(daemon->database, "a", 29);
    queue_tasks(daemon, "e", 4, "'kind': 'event', 'type': 'paid'");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 8);
    assert_sql(daemon->database, "0", "SELECT taskwell.prune(1, 50)");

    sql(daemon->database, "DELETE FROM taskwell.endpoint");
    eventually(rows_where(daemon->database, "finished_at IS NULL") == 0);
    for (int call = 0; call < 2; call++)
        assert_sql(daemon->database, "62", "SELECT taskwell.prune(1, 50)");
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
}

STORY(events, they_go_on_after_a_restore_under_the_same_webhook_id)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();

    const char *secret = at(add_endpoint(daemon, "shop", ""), "/secret");
    post(daemon, "/endpoints/shop/pause", NULL);
    send_event(daemon, "waiting", "");

    const char *dump = dump_take(daemon->database);
    for (int life = 0; life < 2; life++) {
        post(daemon, "/endpoints/shop/resume", NULL);
        await_state(daemon, "waiting~to~shop", "Succeeded");
        send_event(daemon, "lost", "");
        await_state(daemon, "lost~to~shop", "Succeeded");
        if (life == 0) {
            daemon_stop(daemon);
            dump_restore(dump, daemon->database, NULL);
            daemon_launch(daemon);
            eventually(logged(daemon, "STORE_REWOUND", "held=0") == 1);
        }
    }
    for (int i = 0; i < 2; i++)
        cr_assert_str_eq(header_in(received_request("shop", i), "webhook-id"),
                         header_in(received_request("shop", i + 2), "webhook-id"));
    cr_assert(is_signed_by(received_request("shop", 3), secret));
}
