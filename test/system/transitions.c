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
