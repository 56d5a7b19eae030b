/* Bulk actions: what they take, and that their report is what really happened. */
#include "test/support/jobs.h"
#include "test/support/orders.h"
#include "test/support/outage.h"

/* Returns its path. */
static const char *plan(const struct daemon *daemon, const char *filters, const char *body)
{
    struct reply *reply = post(daemon, text("/bulk?%s", filters), body);

    assert_status(reply, 201);
    assert_at(reply, "/state", "planned");
    return text("/bulk/%s", at(reply, "/id"));
}

static void start(const struct daemon *daemon, const char *bulk)
{
    assert_status(post(daemon, text("%s/start", bulk), "{'note': 'they said so'}"), 200);
}

/* Its groups, once nothing moves any more. */
static const char *outcome(const struct daemon *daemon, const char *bulk)
{
    struct reply *reply;
    const char *lines = "";

    eventually(!same(at(reply = get(daemon, "%s", bulk), "/state"), "running") &&
               number_at(reply, "/under_way") == 0);
    for (int i = 0; i < count_at(reply, "/groups"); i++)
        lines = text("%s%s %s\n", lines, at(reply, text("/groups/%d/count", i)),
                     at(reply, text("/groups/%d/text", i)));
    return lines;
}

static const char *run(const struct daemon *daemon, const char *filters, const char *body)
{
    const char *bulk = plan(daemon, filters, body);

    start(daemon, bulk);
    return outcome(daemon, bulk);
}

STORY(bulk, a_cancel_of_a_moving_queue_says_which_tasks_it_was_too_late_for)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.a]\n%s[supplier.b]\n%spaused = yes\n",
                                         stub->supplier, stub->supplier);

    assert_status(post(daemon, "/suppliers/a/pause", NULL), 200);
    queue_orders(daemon, "a", 40, "a");
    queue_orders(daemon, "b", 120, "b");
    const char *bulk = plan(daemon, "kind=deliver", "{'action': 'cancel'}");
    place_order(daemon, "unplanned", "b");
    assert_status(post(daemon, "/suppliers/a/resume", NULL), 200);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 40);

    start(daemon, bulk);
    cr_assert_str_eq(outcome(daemon, bulk), "120 cancelled\n40 had succeeded\n");
    cr_assert_eq(stub_orders(stub, NULL), 40);
    cr_assert_str_eq(state_of(daemon, "unplanned"), "Queued");

    struct reply *late = get(daemon, "%s/tasks?group=%s", bulk, at(get(daemon, "%s", bulk), "/groups/1/key"));
    cr_assert_eq(count_at(late, "/tasks"), 40);
    assert_at(late, "/tasks/0/state", "Succeeded");
    cr_assert_eq(count_at(get(daemon, "%s/tasks?first=151", bulk), "/tasks"), 10);
    assert_at(get(daemon, "/bulk"), "/actions/0/scope", "kind=deliver");
}

STORY(bulk, a_stop_leaves_no_task_in_doubt_and_a_start_goes_on)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "t", 130, "'text': 'x', 'delay': '1h'");
    const char *bulk = plan(daemon, "", "{'action': 'cancel'}");
    struct database *rival =
        lock_task(daemon->database, at(get(daemon, "%s", bulk), "/groups/0/sample/0/id"));

    start(daemon, bulk);
    eventually(rows_where(daemon->database, "state = 'Cancelled'") == 99);
    assert_at(post(daemon, text("%s/stop", bulk), NULL), "/state", "running");
    sql(rival, "COMMIT");
    cr_assert_str_eq(outcome(daemon, bulk), "100 cancelled\n30 still to do, and queued\n");
    assert_at(get(daemon, "%s", bulk), "/state", "stopped");
    start(daemon, bulk);
    cr_assert_str_eq(outcome(daemon, bulk), "130 cancelled\n");
}

STORY(bulk, a_retry_keeps_the_order_and_leaves_out_what_was_decided_retried_or_is_unsafe)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = outage_with_failures(stub);

    accept_task(daemon, "{'id': 'contradicted', 'kind': 'fail', 'text': 'x'}");
    await_state(daemon, "contradicted", "Failed");
    accept_task(daemon, "{'id': 'undone', 'kind': 'fail', 'text': 'x'}");
    accept_task(daemon, "{'id': 'refund', 'text': 'x', 'after': {'undone': 'failed'}}");
    await_state(daemon, "refund", "Succeeded");
    const char *bulk = plan(daemon, "", "{'action': 'retry', 'force': true}");
    sql(daemon->database, "UPDATE taskwell.task SET contradicted = true WHERE id = 'contradicted'");
    start(daemon, bulk);
    const char *said = outcome(daemon, bulk);
    assert_contains(said, "2 retried, and now succeeded\n1 skipped: abandoned");
    assert_contains(said, "1 skipped: rejected");
    assert_contains(said, "2 skipped: unsafe");
    assert_contains(said, "1 skipped: withdrawn");
    assert_at(get(daemon, "/tasks"), "/tasks/0/id", "lost-2~retry");

    bulk = plan(daemon, "to=acme", "{'action': 'retry'}");
    assert_contains(outcome(daemon, bulk), "2 skipped: already retried, and now succeeded");
    assert_contains(get(daemon, "%s", bulk)->body, "lost-1~retry");
    outage_assert_only_lost_retried(stub);

    assert_contains(run(daemon, "reason=rejected", "{'action': 'retry'}"), "1 retried");
    said =
        run(daemon, "", "{'action': 'retry', 'ids': ['contradicted', 'lost-1~retry', 'nobody', 'undone']}");
    assert_contains(said, "1 refused: another task runs if it fails");
    assert_contains(said, "1 refused: there is no such task");
    assert_contains(said, "1 refused: the task is neither Failed nor Cancelled");
    assert_contains(said, "1 refused: a retry could order twice");
}

STORY(bulk, asking_again_tells_what_was_learnt_and_force_orders_once)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%s", outage_settings(stub));

    outage_happen(daemon, stub, 2, 2);
    cr_assert_str_eq(run(daemon, "to=acme", "{'action': 'query'}"),
                     "2 confirmed\n2 still in doubt (absent)\n");

    const char *unforced = plan(daemon, "", "{'action': 'resend'}");
    start(daemon, unforced);
    assert_contains(outcome(daemon, unforced), "2 refused: a resend could order twice");
    const char *force =
        text("{'action': 'resend', 'force': true, 'unsafe_in': '%s'}", strrchr(unforced, '/') + 1);
    const char *one = plan(daemon, "", force), *other = plan(daemon, "", force);

    outage_hide_orders(stub);
    start(daemon, one);
    assert_contains(outcome(daemon, one), "2 allowed to go again, and now in doubt");
    start(daemon, one);
    start(daemon, other);
    assert_contains(outcome(daemon, other), "2 skipped: stale");
    assert_contains(run(daemon, "", "{'action': 'resend', 'force': true}"), "2 skipped: stale");
    cr_assert_eq(stub_orders(stub, NULL), 4);
    assert_contains(get(daemon, "/tasks?state=Unknown")->body, "they said so");
}

static void lose_job(const struct daemon *daemon, const char *id)
{
    take_job(daemon, id, NULL);
    end_leases(daemon->database);
    await_state(daemon, id, "Unknown");
}

STORY(bulk, a_job_in_doubt_is_settled_unless_it_has_run_since_the_plan)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'j', " JOB "}");
    lose_job(daemon, "j");
    const char *early = plan(daemon, "queue=q", "{'action': 'abandon', 'force': true}");
    assert_contains(run(daemon, "queue=q", "{'action': 'resend'}"), "1 refused");
    start(daemon, plan(daemon, "queue=q", "{'action': 'resend', 'force': true}"));
    lose_job(daemon, "j");

    start(daemon, early);
    assert_contains(outcome(daemon, early), "1 skipped: stale");
    cr_assert_str_eq(run(daemon, "queue=q&reason=lease_lapsed", "{'action': 'confirm'}"), "1 confirmed\n");
}

STORY(bulk, another_daemon_finishes_a_forced_resend_that_a_kill_interrupted)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%s", outage_settings(stub));

    outage_happen(daemon, stub, 0, 4);
    run(daemon, "", "{'action': 'query'}");
    outage_hide_orders(stub);
    const char *bulk = plan(daemon, "", "{'action': 'resend', 'force': true}");

    /* The lock keeps the batch from its end, after the other three have gone out. */
    struct database *rival = lock_task(daemon->database, "o-4");
    start(daemon, bulk);
    eventually(rows_where(daemon->database, "reason = 'disconnected' AND next_run_at IS NULL") == 3);
    daemon_kill(daemon);
    sql(rival,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name LIKE 'taskwell %%'; UPDATE taskwell.bulk SET held_until = now(); COMMIT");

    struct daemon *heir = daemon_start_on(daemon->database, "workers = 1\n%s", outage_settings(stub));
    cr_assert_str_eq(outcome(heir, bulk),
                     "1 allowed to go again, and now in doubt (disconnected)\n"
                     "3 interrupted, so perhaps changed, and now in doubt (disconnected)\n");
    cr_assert_eq(stub_orders(stub, NULL), 4);
}

STORY(bulk, a_plan_belongs_to_its_tenant_and_to_the_store_as_it_was)
{
    setenv("SHOP", "the-token-of-the-shop", 1);
    setenv("OPS", "the-token-of-the-admin", 1);
    struct daemon *daemon = daemon_start(
        "workers = 1\n[tenant.shop]\ntoken = env:SHOP\n[tenant.ops]\ntoken = env:OPS\nadmin = yes\n");

    daemon->token = getenv("OPS");
    queue_tasks(daemon, "t", 3, "'text': 'x', 'delay': '1h'");
    const char *own = plan(daemon, "", "{'action': 'cancel', 'limit': 2}");
    assert_at(get(daemon, "%s", own), "/total", "2");

    daemon->token = getenv("SHOP");
    queue_tasks(daemon, "t", 2, "'text': 'x', 'delay': '1h'");
    assert_problem(get(daemon, "%s", own), 404, "not_found");
    assert_problem(get(daemon, "%s/tasks", own), 404, "not_found");
    assert_problem(post(daemon, text("%s/start", own), NULL), 404, "not_found");
    assert_problem(
        post(daemon, "/bulk", text("{'action': 'cancel', 'unsafe_in': '%s'}", strrchr(own, '/') + 1)), 404,
        "not_found");
    assert_problem(post(daemon, "/bulk?tenant=*", "{'action': 'cancel'}"), 403, "not_allowed");
    assert_problem(get(daemon, "/bulk/x"), 404, "not_found");
    static const char *const bad[] = { "[]", "{'action': 'undo'}", "{'action': 'cancel', 'ids': [1]}",
                                       "{'action': 'cancel', 'to': 'acme'}",
                                       "{'action': 'cancel', 'limit': 0}" };
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_problem(post(daemon, "/bulk", bad[i]), 400, "invalid_request");
    assert_problem(post(daemon, "/bulk?to=a", "{'action': 'cancel', 'ids': ['t1']}"), 400, "invalid_request");

    daemon->token = getenv("OPS");
    sql(daemon->database, "UPDATE taskwell.bulk SET rewinds = -1");
    assert_problem(post(daemon, text("%s/start", own), NULL), 409, "stale");

    /* The matches that do not fit go into the next part. */
    const char *next =
        sql(daemon->database, "SELECT taskwell.plan_bulk(NULL, 'cancel', false, 'ops', '', NULL, NULL,"
                              " NULL, 3)::json ->> 'next'");
    const char *rest = plan(daemon, text("tenant=*&cursor=%s", next), "{'action': 'cancel'}");
    assert_status(post(daemon, text("%s/start?tenant=*", rest), NULL), 200);
    cr_assert_str_eq(outcome(daemon, text("%s?tenant=*", rest)), "2 cancelled\n");
    assert_sql(daemon->database, "ops t1 ops t2",
               "SELECT string_agg(tenant || ' ' || id, ' ' ORDER BY id) FROM taskwell.tasks WHERE state = "
               "'Cancelled'");

    sql(daemon->database, "UPDATE taskwell.bulk SET kept_until = now() WHERE state = 'done'");
    assert_problem(get(daemon, "%s?tenant=*", rest), 404, "not_found");
    sql(daemon->database, "SELECT taskwell.take_bulk_batch(0, 1)");
    assert_sql(daemon->database, "5", "SELECT count(*) FROM taskwell.bulk_task");
}

STORY(bulk, a_plan_refuses_what_it_could_not_do_as_asked)
{
    struct daemon *daemon = daemon_start("workers = 1");

    assert_problem(post(daemon, "/bulk?limit=5", "{'action': 'cancel'}"), 400, "invalid_request");
    assert_problem(post(daemon, "/bulk?state=Queued", "{'action': 'retry'}"), 400, "invalid_request");

    queue_tasks(daemon, "t", 2, "'text': 'x', 'delay': '1h'");
    cancel(daemon, "t2");
    const char *bulk = plan(daemon, "", "{'action': 'cancel', 'ids': ['t1', 't2', 'mistyped']}");
    assert_at(get(daemon, "%s", bulk), "/pending", "2");
    assert_at(get(daemon, "%s", bulk), "/groups/0/code", "not_found");
    start(daemon, bulk);
    cr_assert_str_eq(outcome(daemon, bulk),
                     "1 cancelled\n1 had been cancelled\n1 refused: there is no such task\n");
}
