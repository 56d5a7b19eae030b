/* Several daemons on one database, a pooler in front of it, and a standby behind it. */
#include "test/support/support.h"

STORY(hosts, two_daemons_share_a_backlog_and_run_each_task_once)
{
    struct stub *stub = stub_start_keeping_duplicates();
    const char *settings = text("[supplier.acme]\n%smax_concurrent = 4\nread_timeout = 30s", stub->supplier);
    struct daemon *one = daemon_start("%s", settings), *two = daemon_start_on(one->database, "%s", settings);

    stub_fault(stub, "slow", 8);
    queue_tasks(one, "t", 300, ORDER_FOR("acme"));
    eventually(stub_held(stub) == 8);
    eventually(active_slots(one) == 4 && active_slots(two) == 4);
    stub_release(stub);
    eventually(rows_where(one->database, "state = 'Succeeded'") == 300);
    cr_assert_eq(stub_orders(stub, NULL), 300);
}

STORY(hosts, a_frozen_daemon_is_taken_over_and_its_stale_result_refused)
{
    struct stub *stub = stub_start_keeping_duplicates();
    const char *settings =
        text("workers = 1\nlease = 1s\n[supplier.acme]\n%sread_timeout = 30s", stub->supplier);
    struct daemon *sleeper = daemon_start("%s", settings);

    stub_fault(stub, "slow", 1);
    accept_task(sleeper, "{'id': 'order', " ORDER_FOR("acme") "}");
    occupy_slot(sleeper, "endless");
    eventually(stub_held(stub) == 1);
    daemon_freeze(sleeper);
    stub_release(stub);

    struct daemon *other = daemon_start_on(sleeper->database, "%s", settings);
    const char *settled = await_state(other, "order", "Succeeded")->body;
    eventually(holder_of(other, "endless") != 0);

    daemon_thaw(sleeper);
    eventually(active_slots(sleeper) == 0);
    cr_assert_str_eq(get(sleeper, "/tasks/order")->body, settled);
    cr_assert_eq(stub_orders(stub, NULL), 1);

    accept_task(sleeper, "{'id': 'awake', 'text': 'x'}");
    await_state(sleeper, "awake", "Succeeded");
    daemon_stop(sleeper);
    cr_assert_eq(finals_of(sleeper, "order"), 0);
    cr_assert_str_eq(state_of(other, "endless"), "Running");
}

/* Its lease row is gone by then, so it must make a new one. */
STORY(hosts, a_daemon_that_was_given_up_for_dead_can_be_taken_over_again)
{
    struct daemon *sleeper = daemon_start("workers = 1\nlease = 1s");
    struct daemon *other = daemon_start_on(sleeper->database, "workers = 1\nlease = 1s");

    occupy_slot(sleeper, "first");
    daemon_freeze(sleeper);
    eventually(holder_of(other, "first") != 0);
    int client = submit_begin(sleeper, "{'id': 'second', " ENDLESS "}");
    daemon_thaw(sleeper);
    assert_status(http_finish(client), 202);
    daemon_kill(sleeper);
    eventually(holder_of(other, "second") != 0);
}

STORY(hosts, an_outage_longer_than_the_lease_causes_no_takeover)
{
    struct postgres *postgres = postgres_start();
    struct database *database = database_on(postgres);
    struct daemon *one = daemon_start_on(database, "workers = 1\nlease = 60s");
    struct daemon *two = daemon_start_on(database, "workers = 1\nlease = 2s");

    occupy_slot(one, "a");
    occupy_slot(two, "b");

    /* One of them sees the other's last renewal, and is back first. For its own lease the outage was short.
     */
    const char *renewals = "SELECT renewals FROM taskwell.lease ORDER BY duration_us DESC LIMIT 1";
    daemon_freeze(two);
    int64_t before = sql_number(database, "%s", renewals);
    eventually(sql_number(database, "%s", renewals) > before);
    postgres_stop(postgres);
    throughout(2200 * MILLISECOND, active_slots(one) == 1);
    postgres_restart(postgres);
    eventually(get(one, "/readyz")->status == 200);
    throughout(300 * MILLISECOND, holder_of(one, "b") == 0);
    daemon_thaw(two);

    throughout(2 * SECOND,
               same(sql(database, "SELECT DISTINCT runs, state FROM taskwell.task"), "0|Running"));
    cr_assert(holder_of(one, "a") != 0 && holder_of(two, "b") != 0);
}

STORY(hosts, a_failover_loses_no_accepted_task_and_needs_no_restart)
{
    struct postgres *primary = postgres_start(), *standby = postgres_start_standby(primary);
    struct database *promoted = database_on(standby);
    struct daemon *daemon = daemon_start_on(
        promoted,
        "admission_wait = 30s\ndb_url = postgresql://postgres@127.0.0.1:%d,127.0.0.1:%d/%s?sslmode=disable",
        standby->port, primary->port, promoted->name);
    int clients[100], statuses[COUNT_OF(clients)];

    occupy_slot(daemon, "endless");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 't%zu', 'kind': 'wait', 'text': 'x', 'for': '20ms'}", i);
    eventually(rows_where(promoted, "true") > 20);
    postgres_crash(primary);
    postgres_promote(standby);

    for (size_t i = 0; i < COUNT_OF(clients); i++)
        statuses[i] = http_finish(clients[i])->status;
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        if (statuses[i] == 202)
            await_state(daemon, text("t%zu", i), "Succeeded");
        else
            cr_assert_eq(statuses[i], 503);
    eventually(rows_where(promoted, "state <> 'Succeeded'") == 1 && active_slots(daemon) == 1);
    eventually(submit(daemon, "{'id': 'afterwards', 'text': 'x'}")->status / 100 == 2);
    eventually(same(at(cancel(daemon, "endless"), "/state"), "Cancelled"));
}

/* The primary has the row and would lose it in a failover, so nobody may be told that it exists. */
STORY(hosts, nothing_is_accepted_before_the_synchronous_standby_has_it)
{
    struct postgres *primary = postgres_start(), *standby = postgres_start_standby(primary);
    struct daemon *daemon = daemon_start_on(database_on(primary), "workers = 1\ndb_timeout = 500ms");

    postgres_freeze(standby);
    assert_problem(submit(daemon, "{'id': 'a', 'text': 'x'}"), 503, "commit_unknown");
    assert_status(submit(daemon, "{'id': 'a', 'text': 'x'}"), 503);
    cr_assert_neq(get(daemon, "/tasks/a")->status, 200);
    postgres_thaw(standby);
    eventually(same(row_state(daemon->database, "a"), "Succeeded"));
}

/* TEST_PGBOUNCER=1 sends every other story this way too. */
STORY(hosts, everything_works_through_pgbouncer)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct database *database = database_new_empty();

    database_use_pgbouncer(database);
    assert_exit(taskwell("migrate", "--db-url", database->url), 0);
    struct daemon *daemon =
        daemon_start_on(database, "admission_wait = 30s\n[supplier.acme]\n%s", stub->supplier);

    occupy_slot(daemon, "endless");
    queue_tasks(daemon, "order", 100, ORDER_FOR("acme"));
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    assert_status(submit(daemon, "{'id': 'a', 'text': 'x'}"), 200);
    assert_problem(submit(daemon, "{'id': 'a', 'text': 'other'}"), 409, "id_conflict");
    eventually(rows_where(database, "state = 'Succeeded'") == 101);
    cr_assert_eq(stub_orders(stub, NULL), 100);

    daemon_kill_worker(daemon, holder_of(daemon, "endless"));
    eventually(starts_of(database, "endless") == 2);
    assert_at(cancel(daemon, "endless"), "/state", "Cancelled");
    assert_at(get(daemon, "/tasks?state=Cancelled"), "/tasks/0/id", "endless");
}

STORY(hosts, nothing_is_left_in_a_pooled_session)
{
    struct database *database = database_new();

    database_use_pgbouncer(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 500ms");
    struct database *neighbour = database_session(database), *shop = database_session(database);

    sql(shop, "BEGIN; SELECT taskwell.submit('{\"id\": \"held\", \"text\": \"x\"}')");
    assert_problem(submit(daemon, "{'id': 'held', 'text': 'x'}"), 503, "store_unavailable");
    cr_assert_eq(lock_waiters(database, "taskwell%"), 0);

    neighbour->connection = PQconnectdb(database->url);
    for (int i = 0; i < 10; i++)
        assert_sql(neighbour, "0|0",
                   "SELECT current_setting('statement_timeout'), current_setting('lock_timeout')");
}
