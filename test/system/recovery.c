/* Accepted work survives crashes and stops. Leases here outlast the test, so no takeover is owed to their
 * end. */
#include "test/support/support.h"

STORY(recovery, a_killed_workers_tasks_are_taken_over_and_no_others)
{
    struct daemon *daemon = daemon_start("workers = 2\nlease = 60s");
    struct pids workers = daemon_workers(daemon);
    int doomed = socket_to_worker(daemon, workers.items[0]),
        spared = socket_to_worker(daemon, workers.items[1]);

    assert_status(http_on(doomed, .path = "/tasks", .body = quoted("{'id': 'orphan', " ENDLESS "}")), 202);
    assert_status(http_on(spared, .path = "/tasks", .body = quoted("{'id': 'safe', " ENDLESS "}")), 202);
    daemon_kill_worker(daemon, workers.items[0]);

    eventually(starts_of(daemon->database, "orphan") == 2 && holder_of(daemon, "orphan") != 0);
    cr_assert(process_is_alive(holder_of(daemon, "orphan")));
    cr_assert_eq(holder_of(daemon, "safe"), workers.items[1]);
    cr_assert_eq(starts_of(daemon->database, "safe"), 1);
    assert_at(cancel(daemon, "orphan"), "/state", "Cancelled");
    eventually(active_slots(daemon) == 1);
}

STORY(recovery, a_new_daemon_takes_over_from_a_killed_one)
{
    struct daemon *daemon = daemon_start("lease = 60s");

    for (int i = 0; i < 15; i++)
        occupy_slot(daemon, text("endless%d", i));
    accept_task(daemon, "{'id': 'timed', 'kind': 'wait', 'text': 'x', 'for': '500ms'}");
    queue_tasks(daemon, "queued", 5, "'text': 'x'");
    daemon_kill(daemon);
    daemon_launch(daemon);

    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 6);
    eventually(active_slots(daemon) == 15 && rows_where(daemon->database, "state = 'Running'") == 15);
    assert_sql(daemon->database, "1", "SELECT DISTINCT runs FROM taskwell.task WHERE id LIKE 'endless%%'");
}

/* A worker's lease names its old tasks apart from its recent ones. Both sorts must be found. */
STORY(recovery, a_task_is_found_after_many_later_commits)
{
    struct daemon *daemon = daemon_start("workers = 1\nlease = 1s");

    occupy_slot(daemon, "old");
    for (int i = 0; i < 50; i++)
        accept_task(daemon, "{'id': 't%d', 'text': 'x'}", i);
    eventually(same(sql(daemon->database, "SELECT oldest_open > number FROM taskwell.holding t"
                                          " JOIN taskwell.lease l ON l.id = lease WHERE t.id = 'old'"),
                    "t"));
    occupy_slot(daemon, "recent");
    daemon_kill_worker(daemon, holder_of(daemon, "old"));
    eventually(starts_of(daemon->database, "old") == 2 && starts_of(daemon->database, "recent") == 2);
    assert_sql(daemon->database, "1", "SELECT DISTINCT runs FROM taskwell.task WHERE id LIKE 't%%'");
}

STORY(recovery, a_locked_row_delays_only_its_own_takeover)
{
    struct daemon *daemon = daemon_start("workers = 1\nlease = 60s");

    occupy_slot(daemon, "locked");
    occupy_slot(daemon, "free");
    struct database *lock = lock_task(daemon->database, "locked");
    daemon_kill_worker(daemon, holder_of(daemon, "free"));

    eventually(starts_of(daemon->database, "free") == 2);
    sql(lock, "COMMIT");
    eventually(starts_of(daemon->database, "locked") == 2);
}

STORY(recovery, terminal_states_survive_a_crash_of_daemon_and_database)
{
    struct postgres *postgres = postgres_start();
    struct daemon *daemon = daemon_start_on(database_on(postgres), "workers = 1");

    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    accept_task(daemon, "{'id': 'b', 'kind': 'fail', 'text': 'x'}");
    occupy_slot(daemon, "c");
    const char *succeeded = await_state(daemon, "a", "Succeeded")->body;
    const char *failed = await_state(daemon, "b", "Failed")->body;
    const char *cancelled = cancel(daemon, "c")->body;

    daemon_kill(daemon);
    postgres_crash(postgres);
    postgres_restart(postgres);
    daemon_launch(daemon);
    cr_assert_str_eq(get(daemon, "/tasks/a")->body, succeeded);
    cr_assert_str_eq(get(daemon, "/tasks/b")->body, failed);
    cr_assert_str_eq(get(daemon, "/tasks/c")->body, cancelled);
}

STORY(recovery, a_stop_hands_unfinished_tasks_to_another_daemon)
{
    struct daemon *daemon = daemon_start("workers = 1\nlease = 60s\ngrace = 200ms");
    struct daemon *other = daemon_start_on(daemon->database, "workers = 1\nlease = 60s");

    accept_task(daemon, "{'id': 'long', 'kind': 'wait', 'text': 'x', 'for': '1h'}");
    daemon_stop(daemon);
    eventually(holder_of(other, "long") != 0);
    assert_at(cancel(other, "long"), "/state", "Cancelled");
}

/* Half of the clients keep their connection until they are told to close it. */
STORY(recovery, reloads_under_load_fail_no_request_and_cancel_no_task)
{
    enum { RELOADS = 3, CLIENTS = 16 };
    struct daemon *daemon = daemon_start("workers = 2\nadmission_wait = 30s");
    usec deadline = clock_monotonic() + 2 * PATIENCE;
    int clients[CLIENTS], sent = 0, signals = 0;

    occupy_slot(daemon, "endless");
    for (int i = 0; i < CLIENTS; i++)
        clients[i] = socket_to(daemon->port);
    for (int calm_rounds = 0; signals < RELOADS || calm_rounds < 5;) {
        for (int i = 0; i < CLIENTS; i++)
            http_write(clients[i],
                       (struct request){ .path = "/tasks",
                                         .body = quoted(text("{'id': 't%d', 'text': 'x'}", sent++)) });
        if (logged(daemon, "event=RELOADED") == signals && ++calm_rounds == 5 && signals < RELOADS) {
            daemon_signal(daemon, SIGHUP);
            signals++;
            calm_rounds = 0;
        }
        for (int i = 0; i < CLIENTS; i++) {
            struct reply *reply = http_read(clients[i]);

            assert_status(reply, 202);
            if (i % 2 == 0 || same(header_of(reply, "Connection"), "close")) {
                close(clients[i]);
                clients[i] = socket_to(daemon->port);
            }
        }
        cr_assert_lt(clock_monotonic(), deadline);
    }
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == sent);
    eventually(same(state_of(daemon, "endless"), "Running"));
    for (int i = 0; i < CLIENTS; i++)
        close(clients[i]);
}

STORY(recovery, a_stale_result_does_not_land_on_a_new_task_with_its_id)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'reused', 'kind': 'wait', 'text': 'x', 'for': '1s'}");
    sql(daemon->database,
        "BEGIN; DELETE FROM taskwell.task;"
        "SELECT taskwell.submit('{\"id\": \"reused\", \"text\": \"y\", \"delay\": \"1h\"}');"
        "COMMIT");

    eventually(active_slots(daemon) == 0);
    cr_assert_str_eq(row_state(daemon->database, "reused"), "Queued");
}
