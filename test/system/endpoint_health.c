/* Endpoints that fail or hang: disabling, replay, and what the others notice. */
#include "test/support/endpoints.h"
#include "test/support/orders.h"

#define DISABLED "taskwell.endpoint.disabled"

static const char *endpoint_state(const struct daemon *daemon, const char *name)
{
    return at(get(daemon, "/endpoints/%s", name), "/state");
}

static const char *replay(const struct daemon *daemon, const char *id, const char *members)
{
    assert_status(post(daemon, "/endpoints/shop/replay", text("{'id': '%s'%s}", id, members)), 202);

    const char *count = at(await_state(daemon, id, "Succeeded"), "/result");
    eventually(rows_where(daemon->database, "finished_at IS NULL") == 0);
    return count;
}

STORY(endpoint_health, one_that_dies_is_disabled_once_and_a_replay_brings_what_it_missed)
{
    struct daemon *one = daemon_start("%s", with_secrets_key());
    struct daemon *other = daemon_start_on(one->database, "%s", with_secrets_key());

    receiver_start();
    add_endpoint(one, "operator", "'events': ['" DISABLED "']");
    add_endpoint(one, "bystander", "");
    add_endpoint(one, "shop",
                 "'account': 'c', 'events': ['paid'], 'disable_after': '300ms', "
                 "'retry_schedule': ['200ms', '200ms', '1h']");
    send_event(one, "got", "'account': 'c'");
    await_state(one, "got~to~shop", "Succeeded");

    receiver_answers("shop", 500);
    for (int i = 0; i < 4; i++)
        send_event(i % 2 ? one : other, text("m%d", i), "'account': 'c'");
    eventually(same(endpoint_state(other, "shop"), "disabled"));
    eventually(rows_where(one->database, "target = 'shop' AND finished_at IS NULL") == 0);
    assert_at(get(one, "/tasks/m0~to~shop"), "/error/code", "disabled");
    assert_at(send_event(other, "m4", "'account': 'c'"), "/result", "0");
    accept_task(one, "{'id': 'unwanted', 'kind': 'event', 'type': 'shipped', 'account': 'c'}");
    assert_problem(post(one, "/endpoints/shop/replay", "{'id': 'early'}"), 409, "endpoint_disabled");
    assert_at(post(one, "/endpoints/shop/pause", NULL), "/state", "disabled");

    struct reply *news = reply_of(body_in(received_request("operator", 0)));
    assert_at(news, "/endpoint", "shop");
    assert_at(news, "/account", "c");
    assert_at(news, "/reason", "failing");

    receiver_answers("shop", 200);

    struct reply *resumed = post(other, "/endpoints/shop/resume", NULL);
    assert_at(resumed, "/state", "enabled");
    assert_at(resumed, "/failing_since", ABSENT);
    cr_assert_str_eq(replay(one, "r", text(", 'since': '%s'", at(news, "/failing_since"))), "5");
    for (int i = 0; i < 5; i++)
        cr_assert_eq(occurrences(accepted_bodies("shop"), text("m%d", i)), 1);
    cr_assert_eq(occurrences(accepted_bodies("shop"), " "), 5);
    assert_at(get(one, "/tasks/m0~to~shop~r"), "/delivery/key",
              header_in(received_request("shop", 1), "webhook-id"));

    assert_status(post(other, "/endpoints/shop/replay", "{'id': 'r', 'all': true}"), 409);
    cr_assert_str_eq(replay(other, "nothing-left", ""), "0");
    cr_assert_str_eq(
        replay(other, "period",
               text(", 'all': true, 'since': '%s', 'until': '%s'", at(get(one, "/tasks/m1"), "/created_at"),
                    at(get(one, "/tasks/m3"), "/created_at"))),
        "2");
    cr_assert(received("operator") == 1 && received("bystander") == 0);
    cr_assert_eq(logged(one, "ENDPOINT_DISABLED") + logged(other, "ENDPOINT_DISABLED"), 1);
}

STORY(endpoint_health, a_replay_from_failing_since_goes_by_when_an_event_was_missed)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "shop", "'retry_schedule': []");
    for (int i = 0; i < 2; i++) {
        receiver_answers("shop", i ? 200 : 500);
        send_event(daemon, text("before%d", i), "");
        await_state(daemon, text("before%d~to~shop", i), i ? "Succeeded" : "Failed");
        eventually(same(at(get(daemon, "/endpoints/shop"), "/failing_since"), ABSENT) == i);
    }

    /* It was submitted two hours ago, and its delivery has waited for one. */
    receiver_answers("shop", 500);
    post(daemon, "/endpoints/shop/pause", NULL);
    send_event(daemon, "old", "");
    sql(daemon->database,
        "UPDATE taskwell.task SET created_at = created_at - interval '1 h' WHERE id = 'old~to~shop';"
        "UPDATE taskwell.task SET created_at = created_at - interval '2 h',"
        "       finished_at = finished_at - interval '1 h' WHERE id = 'old';"
        "INSERT INTO taskwell.late_finish SELECT date_trunc('minute', finished_at), created_at, tenant"
        "  FROM taskwell.task WHERE id = 'old'");
    post(daemon, "/endpoints/shop/resume", NULL);
    await_state(daemon, "old~to~shop", "Failed");
    eventually(!same(at(get(daemon, "/endpoints/shop"), "/failing_since"), ABSENT));

    const char *since = at(get(daemon, "/endpoints/shop"), "/failing_since");
    receiver_answers("shop", 200);
    cr_assert_str_eq(replay(daemon, "r", text(", 'since': '%s'", since)), "1");
    cr_assert_str_eq(replay(daemon, "all", text(", 'all': true, 'since': '%s'", since)), "0");
    cr_assert_str_eq(accepted_bodies("shop"), "\"before1\" \"old\"");
}

STORY(endpoint_health, a_410_disables_at_once_and_fails_all_that_waits)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    receiver_answers("shop", 410);
    add_endpoint(daemon, "shop", "'max_concurrent': 1");
    post(daemon, "/endpoints/shop/pause", NULL);
    sql(daemon->database,
        "SELECT taskwell.submit(json_build_object('id', 'e' || n, 'kind', 'event', 'type', 'paid'))"
        "  FROM generate_series(1, 1100) n");
    eventually(rows_where(daemon->database, "kind = 'event' AND state = 'Succeeded'") == 1100);
    post(daemon, "/endpoints/shop/resume", NULL);
    eventually(rows_where(daemon->database, "kind = 'webhook' AND state = 'Failed'") == 1100);
    assert_at(get(daemon, "/endpoints/shop"), "/disabled_reason", "gone");
    cr_assert_leq(received("shop"), 4);
    cr_assert_eq(rows_where(daemon->database, "error_code = 'disabled'"), 1100 - received("shop"));
    cr_assert_eq(rows_where(daemon->database, "id LIKE '" DISABLED "~%' AND kind = 'event'"), 1);

    /* The replay takes more than one stretch. */
    post(daemon, "/endpoints/shop/resume", NULL);
    post(daemon, "/endpoints/shop/pause", NULL);
    assert_status(post(daemon, "/endpoints/shop/replay", "{'id': 'r'}"), 202);
    assert_at(await_state(daemon, "r", "Succeeded"), "/result", "1100");
    cr_assert_eq(rows_where(daemon->database, "id LIKE '%~to~shop~r'"), 1100);
    assert_problem(post(daemon, "/endpoints/shop/replay", "{'id': 'retry'}"), 400, "invalid_task");
    assert_problem(post(daemon, "/endpoints/shop/replay", "{'id': 's', 'since': 'monday'}"), 400,
                   "invalid_task");
}

STORY(endpoint_health, a_success_starts_the_count_anew)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "shop", "'retry_schedule': []");
    for (int i = 0; i < 4; i++) {
        receiver_answers("shop", i == 1 ? 200 : 500);
        send_event(daemon, text("e%d", i), "");
        await_state(daemon, text("e%d~to~shop", i), i == 1 ? "Succeeded" : "Failed");
        eventually(sql_number(daemon->database,
                              "SELECT count(*) FROM taskwell.endpoint WHERE failing_since IS NULL"
                              "    OR last_failure_at > failing_since + interval '5 days'") == i % 2);
        cr_assert_str_eq(endpoint_state(daemon, "shop"), i == 3 ? "disabled" : "enabled");
        sql(daemon->database,
            "UPDATE taskwell.endpoint SET failing_since = failing_since - interval '5 days 1 s',"
            "       last_failure_at = last_failure_at - interval '5 days 1 s'");
    }
}

STORY(endpoint_health, those_that_hang_hold_up_neither_orders_nor_the_healthy)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("%sgrace = 0\nmax_endpoint_calls = 40\n[supplier.acme]\nurl = %s/orders",
                     with_secrets_key(), stub->url);

    receiver_start();
    add_endpoint(daemon, "healthy", "'account': 'well'");
    for (int i = 0; i < 2; i++) {
        receiver_answers(text("hang%d", i), HANGS);
        add_endpoint(daemon, text("hang%d", i), "'account': 'ill'");
    }
    queue_tasks(daemon, "stuck", 30, "'kind': 'event', 'type': 'paid', 'account': 'ill'");
    eventually(received("hang0") + received("hang1") == 30 && active_slots(daemon) == 0);
    assert_contains(get(daemon, "/metrics")->body, "taskwell_endpoint_calls_active 30\n");

    place_order(daemon, "order", "acme");
    await_state(daemon, "order", "Succeeded");

    /* Nor does an event need one of the orders' slots. */
    for (int i = 0; i < 16; i++)
        occupy_slot(daemon, text("wait%d", i));
    send_event(daemon, "alone", "'account': 'well'");
    queue_tasks(daemon, "fine", 50, "'kind': 'event', 'type': 'paid', 'account': 'well'");
    eventually(received("healthy") == 51);
    cr_assert_eq(received("hang0") + received("hang1"), 30); /* The rest is the reserve. */
}

STORY(endpoint_health, more_endpoints_than_a_window_holds_all_get_their_turn)
{
    enum { PAUSED = 300 };
    struct daemon *daemon = daemon_start("%smax_endpoint_calls = 2", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "zed", "");
    copy_endpoint_paused(daemon->database, "zed", PAUSED);
    assert_at(send_event(daemon, "e", ""), "/result", text("%d", PAUSED + 1));
    await_state(daemon, "e~to~zed", "Succeeded");

    sql(daemon->database, "DELETE FROM taskwell.endpoint WHERE name <> 'zed'");
    eventually(rows_where(daemon->database, "reason = 'endpoint_deleted'") == PAUSED);
    cr_assert_eq(received(NULL), 1);
}

/* An event weighs what its draft does, so blanks spare the receiver 280 MB. */
static void submit_large_events(struct daemon *daemon, const char *prefix, int count, const char *account)
{
    sql(daemon->database,
        "SELECT taskwell.submit(format('{\"id\": \"%s%%s\", \"kind\": \"event\", \"type\": \"paid\", "
        "\"account\": \"%s\", %%s \"payload\": 1}', n, repeat(' ', 1000000))::json) FROM generate_series(1, "
        "%d) n",
        prefix, account, count);
}

STORY(endpoint_health, large_events_wait_for_room_in_memory_and_small_ones_pass_them)
{
    enum { ENDPOINTS = 140, WITH_ROOM = (128 << 20) / 1000000 + 1 };
    struct daemon *daemon = daemon_start("%sgrace = 0\nworkers = 1", with_secrets_key());

    receiver_start();
    const char *url = at(add_endpoint(daemon, "crowd", "'account': 'unused'"), "/url");
    add_endpoint(daemon, "small", "");
    for (int i = 0; i < ENDPOINTS; i++)
        put_endpoint(daemon, text("e%d", i), text("{'url': '%s', 'account': 'crowd'}", url));

    submit_large_events(daemon, "unheard", 18, "nobody");
    submit_large_events(daemon, "answered", 1, "crowd");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 18 + 1 + ENDPOINTS);

    receiver_answers("crowd", HANGS);
    submit_large_events(daemon, "stuck", 1, "crowd");
    eventually(received("crowd") >= ENDPOINTS + WITH_ROOM);
    send_event(daemon, "small", "");
    await_state(daemon, "small~to~small", "Succeeded");
    assert_sql(daemon->database, text("%d", ENDPOINTS - WITH_ROOM), "SELECT count(*) FROM taskwell.ready");
}
