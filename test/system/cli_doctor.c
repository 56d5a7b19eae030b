/* `taskwell doctor`, and the metrics that say which supplier needs attention. */
#include "test/support/cli.h"
#include "test/support/jobs.h"
#include "test/support/outage.h"

static const char *findings(void)
{
    return taskwell("doctor").out;
}

STORY(doctor, it_names_what_holds_tasks_up_and_tells_a_tenant_only_its_own)
{
    struct stub *stub = stub_start();
    const char *tenants =
        "workers = 1\n[tenant.ops]\ntoken = env:OPS\nadmin = yes\n[tenant.other]\ntoken = env:OTHER\n"
        "[tenant.shop]\ntoken = env:SHOP\nsuppliers = *\n";
    const char *suppliers = text("[supplier.acme]\nurl = %s/orders\n[supplier.held]\n%spaused = yes\n"
                                 "[supplier.dead]\nurl = http://127.0.0.1:%d/\n",
                                 stub->url, stub->supplier, free_port());

    setenv("OPS", "token-of-the-operators", true);
    setenv("SHOP", "token-of-the-one-shop", true);
    setenv("OTHER", "token-of-the-other-one", true);
    struct daemon *daemon =
        aimed_at(daemon_start("%s%s[supplier.gone]\n%s", tenants, suppliers, stub->supplier));
    daemon->token = getenv("SHOP");
    stub_fault(stub, "drop_after_commit", 1);
    accept_task(daemon, "{'id': 'doubt', 'sequence': 's', " ORDER_FOR("acme") "}");
    accept_task(daemon, "{'id': 'behind', 'sequence': 's', 'text': 'x'}");
    queue_tasks(daemon, "gone", 2, "'delay': '1h', " ORDER_FOR("gone"));
    queue_tasks(daemon, "dead", 8, ORDER_FOR("dead"));
    queue_tasks(daemon, "job", 3, JOB);
    for (int i = 0; i < 23; i++)
        assert_status(post(daemon, text("/queues/idle%d/pause", i), NULL), 200);
    await_state(daemon, "doubt", "Unknown");
    daemon_configure(daemon, "%s%s", tenants, suppliers);
    daemon_reload(daemon);

    setenv("TASK_TOKEN", getenv("SHOP"), true);
    eventually(contains(findings(), "\"gone\" that wait for settings which this daemon lacks: 2.") &&
               contains(findings(), "supplier \"dead\" fail or time out") &&
               contains(findings(), "need a person"));
    struct outcome told = taskwell("doctor");
    assert_contains(output_of(told, 1),
                    "Tasks for \"acme\" that are in doubt and need a person: 1. Tenant: shop\n    `taskwell");
    assert_contains(told.out, "The supplier \"held\" is paused");
    assert_contains(told.out, "The sequence \"s\" waits");
    assert_contains(
        told.out, "The queue \"q\" has no worker: none has asked in the last five minutes. Queued jobs: 3.");
    cr_assert_eq(occurrences(told.out, "is paused. Queued jobs"), 20);
    assert_contains(told.err, "3 more");
    cr_assert_not(contains(told.out, "fsync"));
    take(daemon, NULL);
    cr_assert_not(contains(findings(), "no worker"));

    setenv("TASK_TOKEN", getenv("OTHER"), true);
    assert_prints(taskwell("doctor"), "Nothing needs attention.");
    assert_contains(taskwell("doctor", "--tenant", "*").err, "no admin");
    setenv("TASK_TOKEN", getenv("OPS"), true);
    assert_contains(findings(), "need a person: 1. Tenant: shop");

    daemon->token = getenv("OPS");
    eventually(contains(get(daemon, "/metrics")->body,
                        "\ntaskwell_supplier_needing_person{kind=\"deliver\",supplier=\"acme\"} 1\n"));
    assert_contains(get(daemon, "/metrics")->body,
                    "\ntaskwell_supplier_paused{kind=\"deliver\",supplier=\"held\"} 1\n");
}

STORY(doctor, it_names_an_asynchronous_standby_and_an_old_snapshot)
{
    struct postgres *primary = postgres_start();
    struct database *database = database_on(primary), *idler = database_session(database);

    aimed_at(daemon_start_on(database, "workers = 1"));
    cr_assert_eq(occurrences(taskwell("doctor", "--json").out, "\n"), 1);
    assert_contains(findings(), "without fsync");
    postgres_start_asynchronous_standby(primary);
    eventually(contains(findings(), "is asynchronous"));

    int64_t pid = sql_number(idler, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_backend_pid()");
    sql(database, "DO 'BEGIN FOR i IN 1..100001 LOOP PERFORM pg_current_xact_id(); ROLLBACK; END LOOP; END'");
    assert_contains(findings(), text("process %d (", (int)pid));
    sql(idler, "COMMIT");
    eventually(!contains(findings(), "snapshot"));
}

static void wait_for_standbys(struct database *database, const char *names)
{
    sql(database, "ALTER SYSTEM SET synchronous_standby_names = '%s'", names);
    sql(database, "SELECT pg_reload_conf()");
}

STORY(doctor, a_standby_that_is_there_does_not_hide_one_that_is_missing)
{
    struct postgres *primary = postgres_start();
    struct database *database = database_on(primary), *watcher = database_session(database);
    const char *as_watcher = "SELECT count(*) FROM taskwell.server_findings() WHERE code LIKE '%standby%'";

    aimed_at(daemon_start_on(database, "workers = 1\ndb_timeout = 500ms"));
    sql(watcher, "CREATE ROLE watcher; GRANT USAGE ON SCHEMA taskwell TO watcher; "
                 "GRANT EXECUTE ON FUNCTION taskwell.server_findings TO watcher; SET ROLE watcher");
    postgres_start_asynchronous_standby(primary);

    wait_for_standbys(database, "another");
    eventually(contains(findings(), "standby that is not there") && contains(findings(), "is asynchronous"));
    eventually(contains(findings(), "commits do not go through"));
    cr_assert_eq(sql_number(watcher, "%s", as_watcher), 2);

    wait_for_standbys(database, "ANY 2 (*)");
    eventually(!contains(findings(), "is asynchronous") && contains(findings(), "standby that is not there"));
    cr_assert_eq(sql_number(watcher, "%s", as_watcher), 1);

    wait_for_standbys(database, "FIRST 1 (another, *)");
    eventually(occurrences(taskwell("doctor", "--json").out, "\n") == 1);
    assert_contains(findings(), "without fsync");
    cr_assert_eq(sql_number(watcher, "%s", as_watcher), 0);
}

STORY(doctor, it_names_a_paused_command)
{
    setenv("OPS", "token-of-the-operators", true);
    struct daemon *daemon =
        aimed_at(daemon_start("workers = 1\n[tenant.ops]\ntoken = env:OPS\nadmin = yes\ncommands = backup\n"
                              "[command.backup]\nargv = /bin/true\n"));

    daemon->token = getenv("OPS");
    setenv("TASK_TOKEN", daemon->token, true);
    assert_exit(taskwell("pause", "backup"), 0);
    eventually(contains(taskwell("doctor", "--json").out, "\"command_paused\""));
    assert_exit(taskwell("submit", "--id", "a", "--command", "backup"), 0);
    eventually(contains(findings(), "The command \"backup\" is paused. Open tasks: 1."));
    assert_exit(taskwell("resume", "--command", "backup"), 0);
    await_state(daemon, "a", "Succeeded");
    cr_assert_not(contains(findings(), "is paused"));
}

STORY(doctor, metrics_stay_small_with_thousands_of_suppliers_and_say_how_old_their_counts_are)
{
    struct stub *stub = stub_start();
    struct buffer suppliers = { 0 };

    for (int i = 0; i < 3990; i++)
        buffer_printf(&suppliers, "[supplier.s%04d]\n%spaused = %s\n", i, stub->supplier,
                      i == 3000 ? "yes" : "no");
    struct daemon *daemon =
        daemon_start("workers = 1\ndb_timeout = 500ms\n%s", (char *)keep(suppliers.bytes));
    accept_task(daemon, "{'id': 'a', " ORDER_FOR("s3989") "}");
    await_state(daemon, "a", "Succeeded");

    const struct reply *metrics = get(daemon, "/metrics");
    cr_assert_lt(metrics->size, 500000);
    assert_contains(metrics->body, "\ntaskwell_supplier_paused{kind=\"deliver\",supplier=\"s3000\"} 1\n");
    assert_contains(metrics->body, "{kind=\"deliver\",supplier=\"(others)\",outcome=\"succeeded\"} 1\n");
    assert_exit(run_program(ARGS("promtool", "check", "metrics"), metrics->body), 0);

    const char *age = "\ntaskwell_counts_age_seconds ";
    sql(daemon->database, "ALTER FUNCTION taskwell.count_open RENAME TO broken");
    eventually(atof(strstr(get(daemon, "/metrics")->body, age) + strlen(age)) > 2.5);
}
