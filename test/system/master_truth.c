/* The daemon's commands say what is so, also when its surroundings are not as they should be. */
#include "test/support/support.h"

#define command(daemon, name) taskwell(name, "--config", (daemon)->config)

static int64_t connections_of(const struct daemon *daemon)
{
    return sql_number(daemon->database,
                      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
                      "AND application_name LIKE 'taskwell %%'");
}

STORY(master, a_replaced_worker_keeps_one_connection_and_too_many_are_refused_at_once)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("workers = 1\nmax_active = 64\n[supplier.acme]\n%sread_timeout = 50s", stub->supplier);
    struct outcome reload;
    int orders = 0;

    stub_fault(stub, "slow", EVERY_TIME);
    do {
        accept_task(daemon, "{'id': 'o%d', " ORDER_FOR("acme") "}", orders++);
        eventually(stub_held(stub) == orders);
    } while ((reload = command(daemon, "reload")).status == 0);
    assert_contains(reload.err, "earlier reloads still have tasks");
    if (!daemon->database->pooled)
        eventually(connections_of(daemon) <= 7 + 29);

    stub_release(stub);
    eventually(daemon_workers(daemon).count == 1 &&
               rows_where(daemon->database, "state = 'Succeeded'") == orders);
    cr_assert_eq(stub_orders(stub, NULL), orders);
    cr_assert_eq(logged(daemon, "TAKEOVER") + logged(daemon, "STORE_LOST"), 0);
    assert_exit(command(daemon, "reload"), 0);
}

STORY(master, it_is_found_by_its_lock_when_the_pid_file_is_gone)
{
    struct daemon *daemon = daemon_start("workers = 1");

    process_freeze(daemon->pid);
    cr_assert(unlink(daemon->pid_file) == 0 && unlink(text("%s.status", daemon->pid_file)) == 0);
    assert_contains(command(daemon, "status").out, text("pid %d", daemon->pid));
    assert_exit(taskwell("status", "--config", daemon->config, "--pid-file", scratch("another.pid")), 3);
    daemon_signal(daemon, SIGCONT);
    assert_exit(command(daemon, "reload"), 0);
    eventually(atoi(file_read(daemon->pid_file)) == daemon->pid);
    assert_contains(command(daemon, "status").out, daemon->url);

    cr_assert_eq(unlink(daemon->pid_file), 0);
    assert_contains(command(daemon, "stop").out, "has stopped");
    cr_assert_eq(daemon_wait(daemon), 0);
}

STORY(master, reload_names_what_needs_a_restart_and_check_its_file)
{
    struct daemon *daemon = daemon_start("workers = 1");

    daemon_configure(daemon, "workers = 2\nmax_active = 99");
    assert_contains(command(daemon, "reload").out, "a restart is needed for workers, max_active\n");
    assert_contains(command(daemon, "status").out, "needed for workers, max_active\n");
    daemon_configure(daemon, "workers = 1");
    cr_assert_str_eq(command(daemon, "reload").out, "taskwell has reloaded its settings\n");
    assert_contains(command(daemon, "check").out, daemon->config);
    assert_contains(command(daemon, "migrate").out, daemon->config);
    assert_contains(taskwell("check").out, "settings: no file");
}

STORY(master, on_a_full_disk_readyz_and_reload_tell_the_truth)
{
    struct postgres *postgres = postgres_start_on_disk(96);
    struct daemon *daemon =
        daemon_start_on(database_on(postgres), "workers = 1\npid_file = %s", scratch("disk/pid"));
    const char *ballast = scratch("disk/ballast");
    int submitted = 0;

    /* Its log then has a new file, and does not fill before a table does. */
    sql(daemon->database, "SELECT pg_switch_wal()");
    accept_task(daemon, "{'id': 'before', 'text': 'x'}");
    await_state(daemon, "before", "Succeeded");
    run_program(ARGS("dd", "if=/dev/zero", text("of=%s", ballast), "bs=1M"), NULL);
    while (submit(daemon, "{'id': 't%d', 'text': '%s', 'delay': '1h'}", submitted, repeated("x", 1000))
               ->status == 202)
        cr_assert_lt(++submitted, 1000, "the disk never filled");
    throughout(2 * SECOND, contains(get(daemon, "/readyz")->body, "disk is full"));
    assert_exit(command(daemon, "reload"), 0);
    assert_status(get(daemon, "/readyz"), 503);

    cr_assert_eq(unlink(ballast), 0);
    eventually(get(daemon, "/readyz")->status == 200); /* with no submit, as behind a load balancer */
    accept_task(daemon, "{'id': 'after', 'text': 'x'}");
}

STORY(master, the_manuals_steps_fit_a_database_of_few_rights_and_another_isolation)
{
    struct database *database = database_new_empty();
    const char *role = text("few_%s", database->name);

    sql(database, "CREATE ROLE %s LOGIN; CREATE SCHEMA taskwell AUTHORIZATION %s", role, role);
    sql(database, "ALTER DATABASE %s SET default_transaction_isolation = serializable", database->name);
    struct daemon *few = daemon_prepare(database, "workers = 1\ndb_url = postgresql://%s@127.0.0.1:%d/%s",
                                        role, database->port, database->name);
    assert_exit(command(few, "migrate"), 0);
    daemon_launch(few);
    accept_task(few, "{'id': 'a', 'text': 'x'}");
    await_state(few, "a", "Succeeded");

    struct database *pooled = database_new();
    sql(pooled, "ALTER DATABASE %s SET default_transaction_isolation = serializable", pooled->name);
    database_use_pgbouncer(pooled);
    accept_task(daemon_start_on(pooled, "workers = 1"), "{'id': 'a', 'text': 'x'}");
}
