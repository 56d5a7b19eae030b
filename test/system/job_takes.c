/* Takes that wait, that are given up, and whose replies are lost. */
#include <poll.h>
#include <sys/socket.h>

#include "test/support/flows.h"
#include "test/support/jobs.h"

STORY(job_takes, one_job_wakes_one_of_a_crowd_that_costs_the_store_nothing)
{
    enum { CROWD = 200 };
    struct daemon *daemon = daemon_start("workers = 2");
    struct pollfd waiters[CROWD];

    for (int i = 0; i < CROWD; i++)
        waiters[i] = (struct pollfd){ take_begin(daemon, text("{'id': 't%d'}", i)), POLLIN, 0 };
    await_waiting_takes(daemon->database, CROWD);
    const char *asked = sql(daemon->database, "SELECT max(since) FROM taskwell.waiting_take");
    cr_assert_eq(poll(waiters, CROWD, 600), 0);
    assert_sql(daemon->database, asked, "SELECT max(since) FROM taskwell.waiting_take");

    submit_by_sql(daemon->database, "{'id': 'a', " JOB "}");
    cr_assert_eq(poll(waiters, CROWD, 10000), 1);
    throughout(200 * MILLISECOND, poll(waiters, CROWD, 0) == 1);
    cr_assert_leq(
        sql_number(daemon->database, "SELECT count(*) FROM taskwell.waiting_take WHERE since > '%s'", asked),
        4);

    queue_tasks(daemon, "j", CROWD - 1, JOB);
    for (int i = 0; i < CROWD; i++)
        cr_assert_eq(count_at(http_finish(waiters[i].fd), "/jobs"), 1);
    cr_assert_eq(rows_where(daemon->database, "state = 'Running'"), CROWD);
}

STORY(job_takes, one_that_waits_hears_of_jobs_from_everywhere)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct pids workers = daemon_workers(daemon);

    for (size_t i = 0; i < 4; i++) {
        int waiter = socket_to_worker(daemon, workers.items[i % 2]);
        const char *draft = text("{'id': 'j%zu', " JOB "%s}", i, i < 2 ? "" : ", 'delay': '20ms'");

        http_write(waiter, (struct request){ .path = "/queues/q/take",
                                             .headers = "Prefer: wait=8",
                                             .body = quoted(text("{'id': 't%zu'}", i)) });
        await_waiting_takes(daemon->database, 1);
        http_on(socket_to_worker(daemon, workers.items[1 - i % 2]), .path = "/tasks", .body = quoted(draft));
        assert_at(http_finish(waiter), "/jobs/0/id", text("j%zu", i));
    }
    assert_at(http(daemon, .method = "POST", .path = "/queues/q/take", .headers = "Prefer: wait=1"), "/jobs",
              "[]");
}

STORY(job_takes, a_caller_that_has_hung_up_gets_no_job)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");
    int waiter = take_begin(daemon, "{'id': 'early'}");

    await_waiting_takes(database, 1);
    shutdown(waiter, SHUT_WR);
    assert_at(http_finish(waiter), "/jobs", "[]");
    accept_task(daemon, "{'id': 'a', " JOB "}");

    /* This one goes while its take commits. */
    proxy_arm(proxy, HOLD_AFTER_COMMIT, "hasty");
    waiter =
        http_begin(daemon, .path = "/queues/q/take", .body = quoted("{'worker': 'hasty', 'lease': '1h'}"));
    eventually(same(row_state(database, "a"), "Running"));
    close(waiter);
    assert_status(get(daemon, "/healthz"), 200);
    proxy_release(proxy);
    struct reply *taken = http_finish(take_begin(daemon, NULL));
    assert_at(taken, "/jobs/0/attempt", "1");
    cr_assert_eq(count_at(get(daemon, "/tasks/a"), "/attempts"), 1);

    /* This one's job ends as it is given back, in a commit that is never answered. */
    struct database *locker = database_session(database);
    accept_task(daemon, "{'id': 'given-back', " JOB "}");
    sql(database, "UPDATE taskwell.task SET cancel_requested = true WHERE id = 'given-back'");
    sql(locker, "BEGIN; LOCK taskwell.paused_queue");
    waiter = take_begin(daemon, "{'worker': 'blocked'}");
    eventually(lock_waiters(database, "taskwell patient") == 1);
    close(waiter);
    assert_status(get(daemon, "/healthz"), 200);
    proxy_arm(proxy, CUT_AFTER_COMMIT, "given-back");
    sql(locker, "COMMIT");
    eventually(finals_of(daemon, "given-back") == 1);
    cr_assert(proxy_has_sprung(proxy));
}

STORY(job_takes, a_repeat_gets_the_jobs_that_are_still_held_even_from_another_daemon)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct daemon *other = daemon_start_on(daemon->database, "workers = 1");

    queue_tasks(daemon, "j", 3, JOB);
    struct reply *lost = take(daemon, "{'id': 't', 'max': 2}");
    assert_status(report(daemon, "j1", at(lost, "/jobs/0/token"), SUCCEEDED), 200);
    cr_assert_str_eq(take_job(other, "j2", "{'id': 't', 'max': 2}"), at(lost, "/jobs/1/token"));
    assert_at(take(other, "{'id': 't'}"), "/jobs/0/attempt", "1");
    assert_at(take(other, "{'id': 't', 'max': 0}"), "/jobs/0/id", "j2");
    assert_at(take(other, "{'id': 'u', 'max': 0}"), "/jobs", "[]");
    take_job(other, "j3", "{'id': 't', 'worker': 'another'}");

    /* The first request's connection is dead, though nothing shows that. */
    int forsaken = take_begin(daemon, "{'id': 'v'}");
    await_waiting_takes(daemon->database, 1);
    const char *first = sql(daemon->database, "SELECT token FROM taskwell.waiting_take");
    int repeat = take_begin(other, "{'id': 'v'}");
    eventually(!same(sql(daemon->database, "SELECT token FROM taskwell.waiting_take"), first));
    accept_task(daemon, "{'id': 'a', " JOB "}");
    assert_at(http_finish(forsaken), "/jobs", "[]");
    assert_at(http_finish(repeat), "/jobs/0/id", "a");
}

STORY(job_takes, a_commit_that_is_never_answered_strands_no_job_and_doubles_none)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    accept_task(daemon, "{'id': 'a', " JOB "}");
    proxy_arm(proxy, CUT_THEN_COMMIT, "unlucky");
    assert_problem(post(daemon, "/queues/q/take", "{'worker': 'unlucky', 'lease': '1h'}"), 503,
                   "commit_unknown");
    proxy_release(proxy);
    eventually(proxy_is_clear(proxy));
    const char *token = take_job(daemon, "a", NULL);

    proxy_arm(proxy, CUT_AFTER_COMMIT, "the-result");
    assert_problem(report(daemon, "a", token, SUCCEEDED ", 'result': 'the-result'"), 503, "commit_unknown");
    eventually(report(daemon, "a", token, SUCCEEDED ", 'result': 'the-result'")->status == 200);
    eventually(finals_of(daemon, "a") == 1);

    accept_task(daemon, "{'id': 'b', " JOB "}");
    proxy_arm(proxy, CUT_AFTER_COMMIT, "repeated");
    assert_problem(post(daemon, "/queues/q/take", "{'id': 'repeated'}"), 503, "commit_unknown");
    token = take_job(daemon, "b", "{'id': 'repeated'}");
    throughout(700 * MILLISECOND, count_at(take(daemon, NULL), "/jobs") == 0);
    assert_status(report(daemon, "b", token, SUCCEEDED), 200);
}

STORY(job_takes, a_reload_or_a_stop_ends_waits_at_once_and_keeps_leases)
{
    enum { CROWD = 64 };
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', " JOB "}");
    const char *token = take_job(daemon, "a", "{'id': 'lost'}");
    int waiter = -1;
    for (int i = 0; i < CROWD; i++)
        waiter = take_begin(daemon, text("{'id': 't%d'}", i));
    await_waiting_takes(daemon->database, CROWD);
    int repeat = take_begin(daemon, "{'id': 'lost'}"); /* behind a crowd, it does not ask at once */
    get(daemon, "/healthz");
    daemon_reload(daemon);
    cr_assert(socket_is_readable(waiter, 5 * SECOND));
    assert_at(http_finish(waiter), "/jobs", "[]");
    assert_at(http_finish(repeat), "/jobs/0/token", token);

    waiter = take_begin(daemon, "{'id': 'u'}");
    await_waiting_takes(daemon->database, CROWD + 1);
    daemon_stop(daemon);
    assert_at(http_finish(waiter), "/jobs", "[]");
    daemon_launch(daemon);
    assert_status(report(daemon, "a", token, SUCCEEDED), 200);
}

STORY(job_takes, a_reply_stops_at_16_mib_and_the_rest_wait)
{
    struct daemon *daemon = daemon_start("workers = 1");

    sql(daemon->database,
        "SELECT count(taskwell.submit(json_build_object('id', 'j' || n, 'kind', 'job', 'queue', 'q',"
        " 'payload', repeat('x', 1000000)))) FROM generate_series(1, 18) n");
    struct reply *first = take(daemon, "{'max': 1000}");
    cr_assert_leq(first->size, 16 << 20);
    cr_assert_eq(count_at(first, "/jobs"), 16);
    assert_sql(daemon->database, "2", /* none was taken and given back, which a crash could prevent */
               "SELECT count(*) FROM taskwell.ready JOIN taskwell.task USING (id) WHERE fence = 0");
    cr_assert_eq(count_at(take(daemon, "{'max': 1000}"), "/jobs"), 2);
}

STORY(job_takes, they_work_through_pgbouncer)
{
    struct database *database = database_new();

    database_use_pgbouncer(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");
    int waiter = take_begin(daemon, "{'id': 't'}");
    await_waiting_takes(database, 1);
    submit_by_sql(database, "{'id': 'a', " JOB "}");
    const char *token = at(http_finish(waiter), "/jobs/0/token");
    end_leases(database);
    await_state(daemon, "a", "Unknown");
    assert_status(report(daemon, "a", token, SUCCEEDED), 200);
    assert_sql(database, "0",
               "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND virtualtransaction LIKE '%%/0'"
               " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())");
}

/* ---- workers at work while daemons die */

enum { JOBS = 300, WORKERS = 6 };

struct worker {
    int takes, socket;
};

static const char *take_body(const struct worker *workers, int number)
{
    return quoted(text("{'id': '%d-%d', 'max': 4, 'lease': '1h'}", number, workers[number].takes));
}

static void run_jobs(const struct daemon *daemon, const struct reply *taken, int runs[])
{
    for (int i = 0; i < count_at(taken, "/jobs"); i++) {
        const char *id = at(taken, text("/jobs/%d/id", i));

        runs[strtol(id + 1, NULL, 10)]++;
        eventually(report(daemon, id, at(taken, text("/jobs/%d/token", i)), SUCCEEDED)->status == 200);
    }
}

STORY(job_takes, each_job_runs_once_though_daemons_and_the_database_die_in_the_middle_of_takes)
{
    struct postgres *postgres = postgres_start();
    struct database *database = database_on(postgres);
    struct daemon *daemons[] = { daemon_start_on(database, "workers = 1"),
                                 daemon_start_on(database, "workers = 1") };
    struct worker workers[WORKERS] = { 0 };
    int runs[JOBS + 1] = { 0 };

    queue_tasks(daemons[0], "j", JOBS, JOB);
    for (int round = 0; rows_where(database, "state = 'Succeeded'") < JOBS; round++) {
        for (int i = 0; i < WORKERS; i++)
            workers[i].socket =
                http_begin(daemons[(i + round) % 2], .path = "/queues/q/take", .body = take_body(workers, i));
        if (round == 2 || round == 5) {
            daemon_kill(daemons[round % 2]);
            daemon_launch(daemons[round % 2]);
        } else if (round == 7) { /* last, since a pooler then turns a starting daemon away for a moment */
            postgres_crash(postgres);
            postgres_restart(postgres);
        }
        for (int i = 0; i < WORKERS; i++) {
            struct reply *taken = http_finish(workers[i].socket);

            if (taken->status != 200 || (round + i) % 5 == 0) /* the reply is lost */
                continue;
            workers[i].takes++;
            run_jobs(daemons[i % 2], taken, runs);
        }
    }
    for (int job = 1; job <= JOBS; job++)
        cr_assert_eq(runs[job], 1, "j%d ran %d times", job, runs[job]);
    assert_sql(database, "0", "SELECT count(*) FROM taskwell.held");
}

/* An old snapshot keeps the dead rows, so that takes stop looking through the whole queue. */
STORY(job_takes, they_miss_no_job_behind_the_dead_rows_of_many)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct database *old = database_session(daemon->database);
    struct pids workers = daemon_workers(daemon);
    int taker = socket_to_worker(daemon, workers.items[0]),
        other = socket_to_worker(daemon, workers.items[1]);

    sql(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM taskwell.ready");
    sql(daemon->database, "BEGIN; INSERT INTO taskwell.ready (due_at, created_at, stage, priority, by_wall, "
                          "tenant, kind, target, id)"
                          " SELECT now() - interval '1 h', now(), 0, 0, false, 'default', 'job', 'q', n FROM "
                          "generate_series(1, 30000) n;"
                          " DELETE FROM taskwell.ready; COMMIT");
    for (int i = 0; i < 12; i++) {
        const char *draft = text("{'id': 'j%d', " JOB ", 'priority': %d}", i, i % 3);

        assert_status(http_on(other, .path = "/tasks", .body = quoted(draft)), 202);
        assert_at(http_on(taker, .method = "POST", .path = "/queues/q/take",
                          .headers = i < 8 ? NULL : "Prefer: wait=8"),
                  "/jobs/0/id", text("j%d", i));
    }
}

STORY(job_takes, a_job_whose_inputs_fit_no_reply_fails_and_holds_up_no_other)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "p", 2, "'text': 'x'");
    await_state(daemon, "p1", "Succeeded");
    await_state(daemon, "p2", "Succeeded");
    sql(daemon->database,
        "UPDATE taskwell.task SET result = repeat(chr(1), 1 << 20)"); /* six bytes each in JSON */
    accept_task(daemon, "{'id': 'both', " JOB ", 'after': ['p1', 'p2']}");
    accept_task(daemon, "{'id': 'one', " JOB ", 'after': ['p1']}");
    accept_task(daemon, "{'id': 'none', " JOB ", 'after': []}");
    take_job(daemon, "one", NULL);
    take_job(daemon, "none", NULL);
    assert_contains(at(await_state(daemon, "both", "Failed"), "/error/message"), "8 MiB");
}
