/* How a daemon learns of queued work: it costs little while idle, and a bad connection stalls nothing else.
 */
#include "test/support/support.h"

static void submit_in_sql(struct database *session, const char *id)
{
    sql(session, "SELECT taskwell.submit(json_build_object('id', '%s', 'text', 'x'))", id);
}

static struct database *unpooled(struct database *database)
{
    if (database->pooled)
        cr_skip_test("behind a pooler a daemon polls, and has no backend of its own");
    return database;
}

/* One is submitted while the daemon is busy and one while it idles. Later tasks overtake both. */
STORY(waking, a_task_from_sql_starts_however_late_it_commits)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct database *database = daemon->database;
    struct database *early = database_session(database), *late = database_session(database);

    sql(early, "BEGIN");
    sql(late, "BEGIN");
    queue_tasks(daemon, "busy", 500, "'text': 'x'");
    submit_in_sql(early, "while-busy");
    eventually(rows_where(database, "state = 'Succeeded'") == 500);
    throughout(300 * MILLISECOND, rows_where(database, "true") == 500);
    submit_in_sql(late, "while-idle");
    submit_in_sql(database, "overtaking");
    eventually(same(row_state(database, "overtaking"), "Succeeded"));
    throughout(1200 * MILLISECOND, rows_where(database, "true") == 501);

    sql(early, "COMMIT");
    eventually(same(row_state(database, "while-busy"), "Succeeded"));
    sql(late, "COMMIT");
    eventually(same(row_state(database, "while-idle"), "Succeeded"));
}

STORY(waking, a_task_that_commits_long_after_it_was_due_starts)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *late = database_session(daemon->database);

    sql(late, "BEGIN; SELECT taskwell.submit('{\"id\": \"a\", \"text\": \"x\", \"delay\": \"100ms\"}')");
    throughout(2 * SECOND, rows_where(daemon->database, "true") == 0);
    sql(late, "COMMIT");
    await_state(daemon, "a", "Succeeded");
}

STORY(waking, an_idle_daemon_makes_at_most_ten_transactions_a_second)
{
    struct database *database = unpooled(database_new());
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(
        database, "[supplier.idle]\ncontract = webhook\nurl = http://127.0.0.1:9/\npaused = yes");

    accept_task(daemon, "{'id': 'paused', 'kind': 'deliver', 'to': 'idle', 'payload': 1}");
    accept_task(daemon, "{'id': 'far-off', 'text': 'x', 'delay': '1h'}");
    submit_in_sql(database, "a");
    await_state(daemon, "a", "Succeeded");
    throughout(SECOND, active_slots(daemon) <= 1);

    int before = proxy_transactions(proxy);
    throughout(3 * SECOND, active_slots(daemon) == 0);
    int made = proxy_transactions(proxy) - before;

    cr_assert(made > 0 && made <= 30, "%d transactions in 3 s", made);
}

STORY(waking, a_stuck_poll_does_not_stop_the_lease_from_being_renewed)
{
    struct database *database = unpooled(database_on(postgres_start()));
    struct daemon *stuck = daemon_start_on(database, "workers = 1\nlease = 1500ms\ndb_timeout = 30s");
    const char *backend;

    occupy_slot(stuck, "held");
    eventually(*(backend = sql(database, "SELECT pid FROM pg_stat_activity"
                                         " WHERE application_name = 'taskwell poll'")));
    pid_t poller = (pid_t)strtol(backend, NULL, 10);

    process_freeze(poller);
    accept_task(stuck, "{'id': 'worth-a-poll', 'text': 'x', 'delay': '10ms'}");
    struct daemon *other = daemon_start_on(database, "workers = 1\nlease = 1s");

    throughout(3 * SECOND, holder_of(other, "held") == 0);
    kill(poller, SIGCONT);
    cr_assert_neq(holder_of(stuck, "held"), 0);
}

/* libpq 15 leaves the end of such a record inside OpenSSL, where no event on the socket announces it. */
STORY(waking, answers_in_large_tls_records_are_read_to_their_end)
{
    struct database *database = database_new();

    proxy_start_tls(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 30s\nlease = 60s");

    for (size_t size = 500; size < 40000; size += 1500) {
        queue_tasks(daemon, text("t%zu-", size), 3, text("'text': '%s'", repeated("x", size)));
        eventually(rows_where(database, "state <> 'Succeeded'") == 0);
        cr_assert_eq(strlen(at(get(daemon, "/tasks/t%zu-1", size), "/text")), size);
    }
}
