/* One delivery for each endpoint, whatever interrupts the fan-out. */
#include "test/support/endpoints.h"

/* Holds the fan-out of "e" at that endpoint, until the session ends its transaction. */
static struct database *block_delivery(struct database *database, const char *endpoint)
{
    struct database *session = database_session(database);

    sql(session,
        "BEGIN; SELECT taskwell.insert(now(), true, NULL, ARRAY[taskwell.read_draft('{\"id\": \"e~to~%s\"}', "
        "'default')])",
        endpoint);
    return session;
}

static void await_blocked_fan_out(struct database *database)
{
    eventually(lock_waiters(database, "taskwell patient") > 0);
}

STORY(fan_out, kills_leave_one_delivery_for_each_endpoint)
{
    enum { LIVE = 30, PAUSED = 2200 };
    struct daemon *daemon = daemon_start("%sworkers = 1", with_secrets_key());
    struct database *database = daemon->database;
    const char *secrets[LIVE];

    receiver_start();
    for (int i = 0; i < LIVE; i++)
        secrets[i] = at(add_endpoint(daemon, text("%c%d", i < 20 ? 'a' : 'z', i), ""), "/secret");
    copy_endpoint_paused(database, "a0", PAUSED);

    struct database *second = block_delivery(database, "copy-00500"), *last = block_delivery(database, "z29");
    accept_task(daemon, "{'id': 'e', 'kind': 'event', 'type': 'paid', 'payload': 1}");
    await_blocked_fan_out(database);
    daemon_kill_worker(daemon, daemon_workers(daemon).items[0]);
    delete_endpoint(daemon, "a0"); /* Its delivery still counts. */
    sql(second, "ROLLBACK");

    eventually(rows_where(database, "kind = 'webhook'") > 2000);
    await_blocked_fan_out(database);
    daemon_kill(daemon);
    sql(last, "ROLLBACK");
    daemon_launch(daemon);

    assert_at(await_state(daemon, "e", "Succeeded"), "/result", text("%d", LIVE + PAUSED));
    assert_sql(database, text("%d|%d", LIVE + PAUSED, LIVE + PAUSED),
               "SELECT count(DISTINCT target), count(DISTINCT key) FROM taskwell.task WHERE parent = 'e'");
    for (int i = 1; i < LIVE; i++)
        cr_assert(is_signed_by(received_request(text("%c%d", i < 20 ? 'a' : 'z', i), 0), secrets[i]));
}

STORY(fan_out, a_cancel_does_not_leave_it_half_done)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "a", "");
    copy_endpoint_paused(daemon->database, "a", 20);

    struct database *session = block_delivery(daemon->database, "a");
    accept_task(daemon, "{'id': 'e', 'kind': 'event', 'type': 'paid'}");
    await_blocked_fan_out(daemon->database);
    assert_at(cancel(daemon, "e"), "/state", "Running");
    sql(session, "ROLLBACK");
    assert_at(await_state(daemon, "e", "Succeeded"), "/result", "21");
}

STORY(fan_out, a_commit_whose_answer_is_lost_is_done_again_and_counted_once)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "%sworkers = 1", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "a", "");
    proxy_arm(proxy, CUT_AFTER_COMMIT, "taskwell.fan_out");
    assert_at(send_event(daemon, "e", ""), "/result", "1");
    await_state(daemon, "e~to~a", "Succeeded");
    cr_assert(proxy_has_sprung(proxy) && received("a") == 1);
}
