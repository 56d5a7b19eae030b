/* Every task that ends has its TASK_FINAL line, if need be from whoever takes over. */
#include "test/support/support.h"

STORY(final_lines, another_host_logs_what_a_dead_one_finished)
{
    struct database *database = database_new(), *direct = database_session(database);
    struct proxy *proxy = proxy_start(database);
    struct daemon *doomed = daemon_start_on(database, "workers = 1\nlease = 1s\ndb_timeout = 30s");

    proxy_arm(proxy, HOLD_AFTER_COMMIT, "completed:a");
    accept_task(doomed, "{'id': 'a', 'text': 'x'}");
    eventually(proxy_has_sprung(proxy));
    cr_assert_str_eq(row_state(database, "a"), "Succeeded");
    daemon_kill(doomed);
    cr_assert_eq(finals_of(doomed, "a"), 0);

    struct daemon *heir = daemon_start_on(direct, "workers = 1\nlease = 1s");
    eventually(logged(heir, "TASK_FINAL id=a ", "state=Succeeded") > 0);
}

STORY(final_lines, none_is_lost_with_the_answer_to_a_takeover)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 30s");

    proxy_arm(proxy, HOLD_AFTER_COMMIT, "completed:a");
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    eventually(proxy_has_sprung(proxy));
    daemon_kill(daemon);

    /* The first heir is killed, and the second is cut off. */
    proxy_arm(proxy, HOLD_AFTER_COMMIT, "taskwell.take_over");
    daemon_launch(daemon);
    eventually(proxy_has_sprung(proxy));
    daemon_kill(daemon);
    cr_assert_eq(finals_of(daemon, "a"), 0);
    proxy_arm(proxy, CUT_AFTER_COMMIT, "taskwell.take_over");
    daemon_launch(daemon);
    eventually(finals_of(daemon, "a") == 1);
    cr_assert(proxy_has_sprung(proxy));
}

STORY(final_lines, none_is_lost_with_the_answer_to_a_hold_after_a_rewind)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    occupy_slot(daemon, "a");
    daemon_kill(daemon);
    sql(database, "UPDATE taskwell.task SET cancel_requested = true; SELECT taskwell.rewind('a test', 0)");
    proxy_arm(proxy, CUT_AFTER_COMMIT, "taskwell.hold_restored");
    daemon_launch(daemon);
    eventually(logged(daemon, "TASK_FINAL id=a ", "state=Cancelled") > 0);
    cr_assert(proxy_has_sprung(proxy));
}

STORY(final_lines, a_cancel_whose_answer_was_cut_is_logged)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\nlease = 1s");

    accept_task(daemon, "{'id': 'scheduled', 'text': 'x', 'delay': '1h'}");
    proxy_arm(proxy, CUT_AFTER_COMMIT, "scheduled");
    cancel(daemon, "scheduled");
    cr_assert(proxy_has_sprung(proxy));
    cr_assert_str_eq(row_state(database, "scheduled"), "Cancelled");
    eventually(logged(daemon, "TASK_FINAL id=scheduled ", "state=Cancelled") > 0);
}

static int64_t tasks_without_a_line(const struct daemon *daemon)
{
    return sql_number(daemon->database,
                      "SELECT count(*) FROM (SELECT id FROM taskwell.tasks EXCEPT"
                      " SELECT (regexp_matches($log$%s$log$, 'TASK_FINAL id=(\\S+)', 'g'))[1]) missing",
                      daemon_log(daemon));
}

STORY(final_lines, none_is_lost_when_workers_are_killed_as_tasks_end)
{
    enum { WORKERS = 4, TASKS = 1000 };
    struct daemon *daemon = daemon_start("workers = %d", WORKERS);
    struct database *database = daemon->database;
    struct pids workers = daemon_workers(daemon);

    for (int i = 0; i < WORKERS; i++) {
        sql(database,
            "SELECT count(taskwell.submit(json_build_object('id', 't%d-' || n, 'text', 'x')))"
            " FROM generate_series(1, %d) n",
            i, TASKS);
        eventually(
            *sql(database, "SELECT id FROM taskwell.tasks WHERE id = 't%d-20' AND state = 'Succeeded'", i));
        daemon_kill_worker(daemon, workers.items[i]);
    }
    eventually(rows_where(database, "state = 'Succeeded'") == WORKERS * TASKS);
    eventually(tasks_without_a_line(daemon) == 0);
}
