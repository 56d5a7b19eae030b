/* The store's look-ups and flow steps, called as a worker calls them, with no daemon to interfere. */
#include "test/support/flows.h"

static struct database *worker_of(struct database *database)
{
    struct database *worker = database_session(database);

    sql(worker, "SELECT taskwell.configure(pg_backend_pid(), 10000, 10000, false)");
    return worker;
}

/* Asserts the query's answer, and returns by how much it raised that counter of the index. */
static int64_t reads_of(struct database *worker, const char *counter, const char *index, const char *answer,
                        const char *query)
{
    const char *count = text("SELECT pg_stat_get_xact_%s('taskwell.%s'::regclass)", counter, index);

    sql(worker, "BEGIN");

    int64_t before = sql_number(worker, "%s", count);
    assert_sql(worker, answer, "%s", query);

    int64_t read = sql_number(worker, "%s", count) - before;
    sql(worker, "ROLLBACK");
    return read;
}

STORY(queries, a_backlog_is_not_read_to_show_one_task_or_to_find_a_control)
{
    struct database *database = database_new(), *worker = worker_of(database);
    const char *state = "SELECT state FROM taskwell.standing WHERE id = '9999'";
    const char *control = "SELECT id FROM taskwell.control('deliver', 'a', 'here', NULL, now())";

    sql(database,
        "INSERT INTO taskwell.task (id, tenant, kind, target, draft, created_at, placed_at, finished_at,"
        "    due_at, state, progress, fence, runs, priority, by_wall, doubtful, cancel_requested) "
        "SELECT n, 'default', 'deliver', 'a', '{}', '2020-01-01Z'::timestamptz + n * interval '1 ms', now(),"
        "    CASE WHEN n <= 300 THEN now() END, CASE WHEN n > 300 THEN now() END,"
        "    CASE WHEN n <= 300 THEN 'Succeeded' ELSE 'Queued' END::taskwell.state,"
        "    '{\"confirmed_by\": \"here\", \"note\": \"\\u0000\"}', 0, 0, 0, false, false, false "
        "FROM generate_series(1, 10000) n;"
        "SELECT taskwell.enqueue(array_agg((due_at, created_at, 0, 0, false, tenant, kind, target, id, NULL,"
        "    true)::taskwell.place)) FROM taskwell.task WHERE state = 'Queued'");
    cr_assert_lt(reads_of(worker, "blocks_fetched", "ready_pkey", "Queued", state), 20);
    cr_assert_lt(reads_of(worker, "tuples_returned", "task_by_lane", "300", control), 7000);

    sql(database, "UPDATE taskwell.task SET state = 'Failed' WHERE id::integer BETWEEN 101 AND 290");
    cr_assert_lt(reads_of(worker, "tuples_returned", "task_by_lane", "300", control), 7000);

    /* The orders before the backlog came an hour apart, and a long run of them is still in doubt. */
    sql(database,
        "UPDATE taskwell.task SET created_at = created_at - (300 - id::integer) * interval '1 hour' "
        "WHERE id::integer < 300;"
        "UPDATE taskwell.task SET state = 'Unknown', finished_at = NULL WHERE id::integer BETWEEN 41 AND "
        "240");
    cr_assert_lt(reads_of(worker, "tuples_returned", "task_by_lane", "300", control), 7000);

    sql(database, "UPDATE taskwell.task SET progress = NULL WHERE state = 'Succeeded' AND id <> '7'");
    assert_sql(worker, "7", "%s", control);
}

STORY(queries, a_locked_task_holds_up_no_other_expiry)
{
    struct database *database = database_new(), *one = worker_of(database), *other = worker_of(database);
    const char *next = "SELECT id FROM unnest(taskwell.expiries('-infinity', 1))";

    submit_by_sql(database, "{'id': 'a', " SUCCEEDS ", 'deadline': '2020-01-01T00:00:00Z'}");
    submit_by_sql(database, "{'id': 'b', " SUCCEEDS ", 'deadline': '2020-01-01T00:00:00Z'}");
    sql(one, "BEGIN");
    assert_sql(one, "a", "%s", next);
    assert_sql(other, "b", "%s", next);
    assert_sql(other, "a", "SELECT id FROM taskwell.expiry");
}

/* A lapsed job is blocked again when the task that it compensates is retried. */
STORY(queries, a_lapsed_job_is_not_queued_by_a_parent_that_expires_with_it)
{
    struct database *database = database_new(), *worker = worker_of(database);

    submit_by_sql(database, "{'id': 'order', " SUCCEEDS ", 'deadline': '2020-01-01T00:00:00Z'}");
    submit_by_sql(database, "{'id': 'refund', 'kind': 'job', 'queue': 'q', 'after': {'order': 'failed'},"
                            " 'deadline': '2020-01-01T00:00:00Z'}");
    sql(database, "UPDATE taskwell.task SET reason = 'lease_lapsed' WHERE id = 'refund'");
    sql(worker, "SELECT taskwell.advance(1, 1, '-infinity')");
    assert_sql(worker, "Failed Unknown", "SELECT string_agg(state, ' ' ORDER BY id) FROM taskwell.standing");
    assert_sql(worker, "0", "SELECT count(*) FROM taskwell.waiting");
    assert_sql(worker, "1", "SELECT sum(need_person) FROM taskwell.summary(NULL)");
}

/* Returns how many of the sequences 1 to `last` the session did not get. */
static int64_t lock_sequences(struct database *session, int last)
{
    return sql_number(session,
                      "SELECT cardinality(taskwell.lock_sequences(ARRAY("
                      "    SELECT (n, 'default')::taskwell.named FROM generate_series(1, %d) n)))",
                      last);
}

STORY(queries, a_sequence_is_held_by_one_transaction_whether_that_locks_few_or_many)
{
    struct database *database = database_new(), *one = worker_of(database), *other = worker_of(database);

    for (int sizes = 0; sizes < 4; sizes++) {
        sql(one, "BEGIN");
        sql(other, "BEGIN");
        cr_assert_eq(lock_sequences(one, sizes & 1 ? 100 : 3), 0);
        cr_assert_geq(lock_sequences(other, sizes & 2 ? 100 : 3), 3);
        assert_sql(other, "3", "SELECT count(*) FROM taskwell.review WHERE sequence::integer <= 3");
        sql(one, "ROLLBACK");
        sql(other, "ROLLBACK");
    }
}
