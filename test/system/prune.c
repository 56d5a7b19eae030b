/* What taskwell.prune() deletes, called directly with a retention of an hour. */
#include "test/support/support.h"

#define PRUNE(most) "SELECT taskwell.prune(3600000000, " #most ")"
#define REMAINING "SELECT string_agg(id, ' ' ORDER BY id) FROM taskwell.task"

/* `rows` is a query for the id, tenant, state, hours since it finished, and webhook to notify. */
static void store(struct database *database, const char *rows)
{
    sql(database,
        "INSERT INTO taskwell.task (id, tenant, state, finished_at, notify, parent, created_at, placed_at, "
        "kind,"
        "    target, draft, fence, runs, priority, by_wall, doubtful, cancel_requested) "
        "SELECT id, tenant, state::taskwell.state, now() - hours::integer * interval '1h', notify,"
        "    substring(id, '(.*)~'), clock_timestamp() - interval '1d', '2020-01-01Z', 'echo', '', '{}', 1, "
        "1, 0,"
        "    false, false, false FROM (%s) t (id, tenant, state, hours, notify)",
        rows);
}

STORY(prune, a_task_goes_with_its_retries_and_notices_or_not_at_all)
{
    struct database *database = database_new();

    store(database, "VALUES ('a', 'x', 'Failed', 2, 'hook'), ('a~notify', 'x', 'Failed', 2, NULL),"
                    "('a~notify~retry', 'x', 'Succeeded', 2, NULL), ('a~retry', 'x', 'Succeeded', 2, NULL),"
                    "('b', 'x', 'Succeeded', 2, 'hook'), ('b~notify', 'x', 'Unknown', NULL, NULL),"
                    "('c', 'x', 'Cancelled', 2, NULL), ('c~retry', 'x', 'Failed', 2, NULL),"
                    "('c~retry~retry', 'x', 'Succeeded', 0, NULL), ('d', 'x', 'Succeeded', 0, NULL),"
                    "('c', 'y', 'Succeeded', 2, NULL)");
    assert_sql(database, "5", PRUNE(1000));
    assert_sql(database, "b b~notify c c~retry c~retry~retry d", REMAINING);
}

STORY(prune, a_family_stays_while_one_of_it_is_being_retried)
{
    struct database *database = database_new(), *retrying = database_session(database);

    store(database, "VALUES ('a', 'x', 'Failed', 2, NULL), ('a~retry', 'x', 'Failed', 2, NULL),"
                    "('b', 'x', 'Failed', 2, NULL)");
    sql(retrying,
        "BEGIN; SELECT FROM taskwell.task WHERE id = 'a~retry' FOR NO KEY UPDATE"); /* as retry() does */
    assert_sql(database, "1", PRUNE(1000));
    store(retrying, "VALUES ('a~retry~retry', 'x', 'Unknown', NULL, NULL)");
    sql(retrying, "COMMIT");
    assert_sql(database, "0", PRUNE(1000));
    assert_sql(database, "a a~retry a~retry~retry", REMAINING);
}

STORY(prune, each_call_goes_on_where_the_last_one_stopped)
{
    struct database *database = database_new();

    store(database, "SELECT 'open' || n, 'x', 'Unknown', NULL, NULL FROM generate_series(1, 700) n");
    store(database, "SELECT 'done' || n, 'x', 'Succeeded', 2, NULL FROM generate_series(1, 25) n");
    assert_sql(database, "0", PRUNE(10));
    assert_sql(database, "10", PRUNE(10));
    assert_sql(database, "10", PRUNE(10));
    assert_sql(database, "5", PRUNE(10));

    /* The next sweep comes back to what has finished since. */
    sql(database,
        "UPDATE taskwell.task SET state = 'Failed', finished_at = now() - interval '2h' WHERE id = 'open1'");
    assert_sql(database, "1", PRUNE(10));
}

/* As an event with very many deliveries may, since they go together. */
STORY(prune, a_deletion_that_outlasts_db_timeout_is_done_all_the_same)
{
    struct database *database = database_new();

    store(database, "VALUES ('a', 'x', 'Succeeded', 2, NULL)");
    sql(database,
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql"
        "    AS 'BEGIN PERFORM pg_sleep(0.6); RETURN OLD; END';"
        "CREATE TRIGGER dawdle BEFORE DELETE ON taskwell.task FOR EACH ROW EXECUTE FUNCTION dawdle()");
    daemon_start_on(database, "workers = 1\nretention = 1h\ndb_timeout = 500ms");
    eventually(rows_where(database, "true") == 0);
}
