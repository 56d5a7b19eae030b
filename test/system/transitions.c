/* The store's own functions, called as a worker calls them. */
#include "test/support/support.h"

static void submit_many(struct database *database, const char *prefix, int count)
{
    sql(database,
        "SELECT count(taskwell.submit(json_build_object('id', '%s' || n, 'text', 'x'))) FROM "
        "generate_series(1, %d) n",
        prefix, count);
}

STORY(transitions, a_repeated_insert_holds_no_task_that_its_commit_queued)
{
    struct database *database = database_new();

    sql(database, "BEGIN");
    submit_many(database, "a", 1);
    sql(database, "SELECT taskwell.open_commit(1, 1, 0, ARRAY[id], ARRAY[tenant], NULL, NULL, NULL)"
                  " FROM taskwell.task; COMMIT");
    assert_sql(database, "0", "SELECT taskwell.release(c, true) FROM taskwell.lease_commit c");
    assert_sql(database, "1", "SELECT count(*) FROM taskwell.waiting");
}

STORY(transitions, a_settling_that_is_repeated_still_reports_what_it_cancelled)
{
    struct database *database = database_new();

    submit_many(database, "a", 1);
    sql(database, "SELECT taskwell.claim(1, 1, ARRAY[(0, tenant, kind, target, stage, priority, due_at, 1,"
                  " false, false, false, NULL)::taskwell.demand]) FROM taskwell.ready;"
                  " UPDATE taskwell.task SET cancel_requested = true");
    for (int i = 0; i < 2; i++)
        assert_sql(database, "a1 Cancelled",
                   "SELECT string_agg((task).id || ' ' || (task).state, ',') FROM taskwell.settle(1, '{1}')");
}

static const char *renewal(int number, int oldest_open, const char *held)
{
    return text("SELECT count(*) FROM taskwell.renew(1, 'here', 1000000, %d, %d, '{%s}', 0, false)", number,
                oldest_open, held);
}

static void assert_trusted(struct database *database, int commit, int renewal)
{
    assert_sql(database, "trusted",
               "SELECT taskwell.judge_store('here', 0, ARRAY[(1, %d, %d, 0, false, true)::taskwell.mark])",
               commit, renewal);
}

STORY(transitions, a_commit_that_overtook_an_open_one_proves_no_rewind_once_its_tasks_have_ended)
{
    struct database *database = database_new();

    sql(database, "SELECT taskwell.open_commit(1, 2, 0, NULL, NULL, NULL, NULL, NULL)");
    assert_sql(database, "1", "%s", renewal(1, 1, "2"));
    assert_sql(database, "1", "%s", renewal(2, 1, ""));
    assert_trusted(database, 2, 2);

    assert_sql(database, "1", "%s", renewal(3, 3, ""));
    assert_sql(database, "0", "SELECT count(*) FROM taskwell.lease_commit");
    assert_trusted(database, 2, 3);
}

STORY(transitions, a_first_renewal_that_lands_beside_the_second_proves_no_rewind)
{
    struct database *database = database_new(), *late = database_session(database);
    struct database *second = database_session(database);

    assert_sql(second, "1", "BEGIN; %s", renewal(2, 1, ""));
    sql(late, "SET application_name = late");
    PQsendQuery(late->connection, renewal(1, 1, ""));
    eventually(lock_waiters(database, "late") == 1);
    sql(second, "COMMIT");
    PGresult *renewed = PQgetResult(late->connection);

    cr_assert_str_eq(PQgetvalue(renewed, 0, 0), "0");
    PQclear(renewed);
    assert_trusted(database, 0, 2);
}

STORY(transitions, one_cancel_ends_each_task_once_and_lets_none_of_them_go)
{
    struct database *database = database_new();

    sql(database, "SELECT taskwell.submit(json_build_object('id', 'a' || n, 'text', 'x', 'sequence', 's'))"
                  " FROM generate_series(1, 3) n");
    sql(database, "SELECT taskwell.advance(1, 1, '-infinity')");
    assert_sql(database, "3 2",
               "SELECT count(*) FILTER (WHERE (task).state = 'Cancelled' AND NOT held)"
               " || ' ' || count(*) FILTER (WHERE ended) FROM taskwell.cancel(ARRAY("
               " SELECT (n, id, (SELECT min(tenant) FROM taskwell.task))::taskwell.key"
               " FROM unnest('{a1, a2, a1, absent}'::text[]) WITH ORDINALITY k (id, n)))");
    assert_sql(database, "a3", "SELECT string_agg(id, ',') FROM taskwell.ready");
}

STORY(transitions, a_blocked_task_that_is_resolved_with_its_parent_is_queued_once)
{
    struct database *database = database_new();

    submit_many(database, "a", 1);
    sql(database, "SELECT taskwell.submit('{\"id\": \"b\", \"text\": \"x\", \"after\": [\"a1\"]}');"
                  " SELECT taskwell.advance(1, 1, '-infinity')");
    sql(database, "SELECT taskwell.resolve(NULL, ARRAY(SELECT (0, id, tenant, placed_at, fence,"
                  " CASE id WHEN 'b' THEN 'Queued' ELSE 'Succeeded' END, NULL, NULL, NULL, NULL, NULL, NULL,"
                  " false, 0, NULL)::taskwell.step FROM taskwell.task))");
    assert_sql(database, "b", "SELECT string_agg(id, ',') FROM taskwell.ready");
}

STORY(transitions, a_submit_takes_an_id_that_retention_frees_as_it_looks)
{
    struct database *database = database_new();

    submit_many(database, "a", 1);
    sql(database, "UPDATE taskwell.task SET state = 'Cancelled', finished_at = now(), due_at = NULL;"
                  " DELETE FROM taskwell.ready;"
                  " CREATE FUNCTION prune() RETURNS trigger LANGUAGE plpgsql AS"
                  " 'BEGIN DELETE FROM taskwell.task WHERE finished_at IS NOT NULL; RETURN NULL; END';"
                  " CREATE TRIGGER prune AFTER INSERT ON taskwell.task EXECUTE FUNCTION prune()");
    submit_many(database, "a", 1);
    cr_assert_str_eq(row_state(database, "a1"), "Queued");
}

static int64_t keys_read_by(struct database *database, const char *function, const char *id)
{
    const char *count = "SELECT pg_stat_get_xact_tuples_returned('taskwell.task_pkey'::regclass)";

    sql(database, "BEGIN");

    int64_t before = sql_number(database, "%s", count);
    sql(database,
        "SELECT taskwell.%s ARRAY[(0, '%s', 'x', now(), 1, 'Failed', NULL, NULL, NULL, NULL, NULL, NULL,"
        " false, NULL, NULL)::taskwell.step])",
        function, id);

    int64_t read = sql_number(database, "%s", count) - before;
    sql(database, "ROLLBACK");
    return read;
}

STORY(transitions, plans_made_on_an_empty_table_do_not_read_all_of_a_full_one)
{
    struct database *database = database_new(), *worker = database_session(database);

    sql(database, "ALTER TABLE taskwell.task SET (autovacuum_enabled = off); ANALYZE");
    sql(worker, "SELECT taskwell.configure(pg_backend_pid(), 10000, 10000, false)");
    for (int tasks = 0; tasks <= 2000; tasks += 2000) {
        submit_many(database, "a", tasks);
        cr_assert_lt(keys_read_by(worker, "finish(", "a7"), 5);
        cr_assert_lt(keys_read_by(worker, "save(NULL,", "a7"), 5);
    }
}
