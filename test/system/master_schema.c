#include "test/support/support.h"

#define INSTALLED "SELECT name, installed_at FROM taskwell.installed ORDER BY name"

static struct outcome migrate(const struct database *database)
{
    return taskwell("migrate", "--db-url", database->url);
}

static void assert_start_refused(struct database *database, const char *words)
{
    struct outcome start = taskwell("start", "--config", daemon_prepare(database, "workers = 1")->config);

    assert_exit(start, 1);
    assert_contains(start.err, words);
}

STORY(schema, start_creates_nothing_and_names_migrate)
{
    struct database *database = database_new_empty();

    assert_start_refused(database, "taskwell migrate");
    assert_sql(database, "0", "SELECT count(*) FROM pg_namespace WHERE nspname = 'taskwell'");
    assert_exit(migrate(database), 0);
    accept_task(daemon_start_on(database, "workers = 1"), "{'id': 'a', 'text': 'x'}");
}

STORY(schema, a_second_migrate_changes_nothing_even_through_pgbouncer)
{
    struct database *database = database_new_empty();

    database_use_pgbouncer(database);
    assert_exit(migrate(database), 0);
    const char *installed = sql(database, INSTALLED);
    assert_contains(migrate(database).out, "up to date");
    assert_sql(database, installed, INSTALLED);
    assert_sql(database, "0",
               "SELECT count(*) FROM pg_proc WHERE pronamespace = 'taskwell'::regnamespace "
               "AND has_function_privilege('public', oid, 'EXECUTE')");
}

STORY(schema, many_hosts_may_migrate_at_once)
{
    enum { HOSTS = 4 };
    struct database *database = database_new_empty(), *gate = database_session(database);
    pid_t hosts[HOSTS];

    sql(database, "ALTER DATABASE %s SET default_transaction_isolation = serializable", database->name);
    sql(gate, "BEGIN; SELECT pg_advisory_xact_lock(x'7461736b77656c6c'::bigint)");
    for (int i = 0; i < HOSTS; i++)
        hosts[i] =
            process_start(ARGS(built("taskwell"), "migrate", "--db-url", database->url), scratch("out"));
    eventually(lock_waiters(database, "taskwell master") == HOSTS);
    sql(gate, "COMMIT");

    for (int i = 0; i < HOSTS; i++)
        cr_assert_eq(process_wait(hosts[i]), 0, "%s", file_read(scratch("out")));
    cr_assert_eq(occurrences(file_read(scratch("out")), "up to date"), HOSTS - 1);
}

STORY(schema, stale_functions_are_replaced_and_grants_and_rows_stay)
{
    struct database *database = database_new();

    sql(database, "SELECT taskwell.submit('{\"id\": \"a\", \"text\": \"x\"}');"
                  "GRANT SELECT ON taskwell.tasks TO pg_monitor;"
                  "UPDATE taskwell.installed SET digest = 'old' WHERE name = 'routines'");
    assert_start_refused(database, "outdated");
    assert_contains(migrate(database).out, "upgraded");
    assert_sql(database, "t", "SELECT has_table_privilege('pg_monitor', 'taskwell.tasks', 'SELECT')");
    await_state(daemon_start_on(database, "workers = 1"), "a", "Succeeded");
}

STORY(schema, a_newer_schema_is_left_alone)
{
    struct database *database = database_new();

    sql(database, "INSERT INTO taskwell.installed VALUES ('sql/migrations/999_later.sql', '', '0.0.1')");
    assert_start_refused(database, "newer");
    sql(database,
        "DELETE FROM taskwell.installed WHERE name LIKE '%%999%%';"
        "UPDATE taskwell.installed SET digest = 'new', version = '100.0.0' WHERE name = 'routines'");
    assert_start_refused(database, "newer");
    assert_exit(migrate(database), 1);
}

STORY(schema, a_failed_migration_leaves_no_trace)
{
    struct database *database = database_new_empty();

    sql(database, "CREATE SCHEMA taskwell; CREATE TABLE taskwell.lease ()");
    struct outcome outcome = migrate(database);
    assert_exit(outcome, 1);
    assert_contains(outcome.err, "\"lease\" already exists");
    assert_sql(database, "lease", "SELECT tablename FROM pg_tables WHERE schemaname = 'taskwell'");
}

STORY(schema, unusable_databases_are_named_without_the_password)
{
    struct database *database = database_new_empty();

    sql(database, "CREATE DATABASE %s_latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0", database->name);
    const char *const cases[][2] = {
        { text("postgresql://%s:hunter2@127.0.0.1:%d/%s_latin", sql(database, "SELECT user"), database->port,
               database->name),
          "not UTF8" },
        { text("postgresql://app:hunter2@127.0.0.1:%d/shop", free_port()), "Connection refused" },
        { "postgresql://app:hunter2%zz@127.0.0.1/shop", "db" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("TASK_DB_URL", cases[i][0], true);
        struct outcome outcome = taskwell("migrate");

        assert_exit(outcome, 1);
        assert_contains(outcome.err, cases[i][1]);
        cr_assert_not(contains(outcome.err, "hunter2"), "%s", outcome.err);
    }
}
