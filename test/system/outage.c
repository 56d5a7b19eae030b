/* Whatever befalls the database, the answers stay honest, nothing accepted is lost, and service resumes. */
#include <fcntl.h>

#include "test/support/support.h"

static void await_service(const struct daemon *daemon)
{
    eventually(get(daemon, "/readyz")->status == 200);
    eventually(submit(daemon, "{'id': 'afterwards', 'text': 'x'}")->status / 100 == 2);
    await_state(daemon, "afterwards", "Succeeded");
}

/* Either refusal is honest, but store_unavailable is a promise. */
static void assert_refusal_was_true(const struct daemon *daemon, const struct reply *refusal, const char *id)
{
    assert_status(refusal, 503);
    if (!same(at(refusal, "/code"), "commit_unknown"))
        cr_assert_str_empty(row_state(daemon->database, id), "%s", refusal->body);
    else if (*row_state(daemon->database, id) != '\0')
        await_state(daemon, id, "Succeeded");
}

STORY(outage, a_stopped_database_refuses_and_then_service_resumes)
{
    struct postgres *postgres = postgres_start();
    struct daemon *daemon = daemon_start_on(database_on(postgres), "workers = 1\ndb_timeout = 1s");

    accept_task(daemon, "{'id': 'running', 'kind': 'wait', 'text': 'x', 'for': '500ms'}");
    postgres_stop(postgres);
    eventually(get(daemon, "/readyz")->status == 503);

    struct reply *refusal = submit(daemon, "{'id': 'refused', 'text': 'x'}");
    if (!daemon->database->pooled) /* PgBouncer takes statements that it cannot pass on. */
        assert_problem(refusal, 503, "store_unavailable");
    cr_assert_not_null(header_of(refusal, "Retry-After"));
    assert_problem(get(daemon, "/tasks/running"), 503, "store_unavailable");
    assert_status(cancel(daemon, "none"), 503);
    assert_status(get(daemon, "/healthz"), 200);
    cr_assert_eq(holder_of(daemon, "refused"), 0);

    postgres_restart(postgres);
    await_service(daemon);
    await_state(daemon, "running", "Succeeded");
    cr_assert_eq(starts_of(daemon->database, "running"), 1);
    assert_refusal_was_true(daemon, refusal, "refused");
    eventually(active_slots(daemon) == 0);
}

STORY(outage, blocked_sql_is_cancelled_on_the_server)
{
    struct postgres *postgres = postgres_start();
    struct database *database = database_on(postgres), *lock = database_session(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 500ms");

    sql(lock, "BEGIN; SELECT taskwell.submit('{\"id\": \"held\", \"text\": \"x\"}')");
    assert_problem(submit(daemon, "{'id': 'held', 'text': 'x'}"), 503, "store_unavailable");
    assert_contains(file_read(postgres->log_file), " 57014 ");
    cr_assert_eq(lock_waiters(database, "taskwell%"), 0);
    eventually(active_slots(daemon) == 0);
    sql(lock, "ROLLBACK");

    sql(lock, "BEGIN; LOCK taskwell.task");
    int reader = http_begin(daemon, .path = "/tasks/held");
    assert_problem(submit(daemon, "{'id': 'blocked', 'text': 'x'}"), 503, "store_unavailable");
    assert_problem(http_finish(reader), 503, "store_unavailable");
    sql(lock, "ROLLBACK");

    await_service(daemon);
    assert_sql(database, "afterwards", "SELECT id FROM taskwell.tasks");
}

STORY(outage, a_full_db_queue_refuses_requests_but_drops_no_result)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_queue = 4\ndb_timeout = 30s");
    int clients[12], accepted = 0;

    accept_task(daemon, "{'id': 'running', 'kind': 'wait', 'text': 'x', 'for': '300ms'}");
    proxy_arm(proxy, HOLD_BEFORE_COMMIT, "the-plug");
    int plug = submit_begin(daemon, "{'id': 'the-plug', 'text': 'x'}");
    eventually(proxy_has_sprung(proxy));
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 't%zu', 'text': 'x'}", i);
    assert_problem(submit(daemon, "{'id': 'refused', 'text': 'x'}"), 503, "overloaded");
    throughout(300 * MILLISECOND, active_slots(daemon) <= 2 + 4);

    proxy_release(proxy);
    assert_status(http_finish(plug), 202);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        struct reply *reply = http_finish(clients[i]);

        if (reply->status == 202)
            accepted++;
        else
            assert_problem(reply, 503, "overloaded");
    }
    eventually(active_slots(daemon) == 0);
    cr_assert_eq(rows_where(database, "true"), 2 + accepted);
    cr_assert_eq(rows_where(database, "state = 'Succeeded'"), 2 + accepted);
}

STORY(outage, a_read_only_spell_refuses_writes_and_passes_by_itself)
{
    struct database *database = database_on(postgres_start());
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 1s");

    occupy_slot(daemon, "running");
    sql(database, "ALTER SYSTEM SET default_transaction_read_only = on");
    sql(database, "SELECT pg_reload_conf()");
    eventually(get(daemon, "/readyz")->status == 503);
    assert_problem(submit(daemon, "{'id': 'refused', 'text': 'x'}"), 503, "store_unavailable");

    sql(database, "ALTER SYSTEM RESET default_transaction_read_only");
    sql(database, "SELECT pg_reload_conf()");
    await_service(daemon);
    assert_sql(database, "afterwards|Succeeded\nrunning|Running",
               "SELECT id, state FROM taskwell.tasks ORDER BY id");
}

STORY(outage, a_frozen_database_gets_honest_answers)
{
    struct postgres *postgres = postgres_start();
    struct daemon *daemon = daemon_start_on(database_on(postgres), "workers = 1\ndb_timeout = 500ms");

    accept_task(daemon, "{'id': 'running', 'kind': 'wait', 'text': 'x', 'for': '500ms'}");
    postgres_freeze(postgres);
    int reader = http_begin(daemon, .path = "/tasks/running");
    struct reply *first = submit(daemon, "{'id': 'first', 'text': 'x'}");
    int second = submit_begin(daemon, "{'id': 'second', 'text': 'x'}");

    assert_problem(http_finish(reader), 503, "store_unavailable");
    assert_status(get(daemon, "/healthz"), 200);
    eventually(get(daemon, "/readyz")->status == 503);
    struct reply *second_reply = http_finish(second);

    postgres_thaw(postgres);
    await_service(daemon);
    await_state(daemon, "running", "Succeeded");
    assert_refusal_was_true(daemon, first, "first");
    assert_refusal_was_true(daemon, second_reply, "second");
    eventually(active_slots(daemon) == 0);
}

static void fill_disk(const char *path)
{
    static const char block[4096];
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

    cr_assert_geq(file, 0);
    while (write(file, block, sizeof block) > 0)
        continue;
    close(file);
}

/* PostgreSQL refuses the write if a table cannot grow, and goes down if its own log cannot. */
STORY(outage, a_full_database_disk_loses_nothing_accepted)
{
    struct postgres *postgres = postgres_start_on_disk(64);
    struct daemon *daemon = daemon_start_on(database_on(postgres), "workers = 1\ndb_timeout = 1s");
    struct reply *reply;
    int accepted = 0;

    accept_task(daemon, "{'id': 'before', 'text': 'x'}");
    fill_disk(scratch("disk/ballast"));
    while ((reply = submit(daemon, "{'id': 't%d', 'text': '%s'}", accepted, repeated("x", 1000)))->status ==
           202)
        cr_assert_lt(++accepted, 1000, "the disk never filled");
    assert_status(get(daemon, "/healthz"), 200);

    unlink(scratch("disk/ballast"));
    if (!process_is_alive(postgres->pid))
        postgres_restart(postgres);
    await_service(daemon);
    for (int i = 0; i < accepted; i++)
        await_state(daemon, text("t%d", i), "Succeeded");
    assert_refusal_was_true(daemon, reply, text("t%d", accepted));
    eventually(active_slots(daemon) == 0);
}

STORY(outage, accepted_tasks_survive_a_crash_even_with_synchronous_commit_off)
{
    struct postgres *postgres = postgres_start();
    struct database *database = database_on(postgres);

    sql(database, "ALTER ROLE postgres SET synchronous_commit = off");
    sql(database, "ALTER SYSTEM SET wal_writer_delay = '10s'");
    sql(database, "SELECT pg_reload_conf()");
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    queue_tasks(daemon, "queued", 3, "'text': 'x', 'delay': '1h'");
    occupy_slot(daemon, "direct");
    postgres_crash(postgres);
    postgres_restart(postgres);
    cr_assert_eq(rows_where(database, "true"), 4);
    await_service(daemon);
}

STORY(outage, unusual_database_defaults_change_nothing)
{
    struct database *database = database_new();
    const char *defaults[] = { "search_path = ''", "datestyle = german", "timezone = 'Australia/Adelaide'",
                               "client_encoding = latin1", "default_transaction_isolation = serializable" };

    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        sql(database, "ALTER DATABASE %s SET %s", database->name, defaults[i]);
    sql(database, "ALTER TABLE taskwell.lease_commit"
                  " ADD CHECK (current_setting('transaction_isolation') = 'read committed')");
    struct daemon *daemon = daemon_start_on(database, "workers = 2\nadmission_wait = 30s");
    int clients[40];

    queue_tasks(daemon, "queued", 100, "'text': 'x'");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 't%zu', 'text': 'x'}", i / 4);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        cr_assert_eq(http_finish(clients[i])->status / 100, 2);
    eventually(rows_where(database, "state = 'Succeeded'") == 110);
    accept_task(daemon, "{'id': 'later', 'text': '€', 'run_at': '2100-01-02T03:04:05Z'}");
    assert_at(get(daemon, "/tasks/later"), "/next_run_at", "2100-01-02T03:04:05.000000Z");
    assert_at(get(daemon, "/tasks/later"), "/text", "€");

    for (int days = 100; days < 365;
         days += 100) { /* one of them is across a change to or from summer time */
        struct reply *accepted = submit(daemon, "{'id': 'in%d', 'text': 'x', 'delay': '%dd'}", days, days);

        assert_at(accepted, "/next_run_at", at(get(daemon, "/tasks/in%d", days), "/next_run_at"));
    }
}

STORY(outage, a_submit_is_answered_while_a_new_worker_waits_for_its_lease)
{
    struct daemon *daemon = daemon_start("workers = 1\ndb_timeout = 500ms");
    struct database *session = database_session(daemon->database);

    sql(session, "BEGIN; LOCK taskwell.target");
    daemon_kill_worker(daemon, daemon_workers(daemon).items[0]);
    eventually(lock_waiters(daemon->database, "taskwell lease") > 0);
    assert_status(submit(daemon, "{'id': 'a', 'text': 'x'}"), 503);
    sql(session, "COMMIT");
    eventually(submit(daemon, "{'id': 'a', 'text': 'x'}")->status == 202);
}
