/* A promoted standby is trusted only on proof that it lost nothing. A standby that is down is an outage. */
#include "test/support/backlog.h"

struct scene {
    struct postgres *primary, *standby;
    struct backlog backlog;
    struct daemon *daemon;
};

static struct scene scene_with(struct postgres *(*start_standby)(struct postgres *primary))
{
    struct scene scene = { .primary = postgres_start() };
    struct database *database = database_on(scene.primary);

    scene.standby = start_standby(scene.primary);
    scene.backlog = (struct backlog){
        .stub = stub_start_keeping_duplicates(),
        .server = text("db_url = postgresql://postgres@127.0.0.1:%d,127.0.0.1:%d/%s?sslmode=disable",
                       scene.primary->port, scene.standby->port, database->name),
        .wanted = 50,
        .unwanted = 5,
    };
    scene.daemon = backlog_begin(&scene.backlog, database);
    return scene;
}

static struct daemon *add_daemon(const struct scene *scene)
{
    return daemon_start_on(scene->daemon->database, "%s", backlog_settings(&scene->backlog, true));
}

/* Stops the standby once it has all that was committed so far. */
static void leave_standby_behind(const struct scene *scene)
{
    struct database *primary = scene->daemon->database;
    const char *position = sql(primary, "SELECT pg_current_wal_lsn()");

    eventually(same(sql(primary, "SELECT flush_lsn >= '%s' FROM pg_stat_replication", position), "t"));
    postgres_stop(scene->standby);
}

static void promote(const struct scene *scene)
{
    if (scene->standby->pid == 0)
        postgres_restart(scene->standby);
    postgres_promote(scene->standby);
    scene->daemon->database = database_on(scene->standby);
}

STORY(failover, a_standby_that_was_behind_sends_nothing_again)
{
    struct scene scene = scene_with(postgres_start_asynchronous_standby);

    leave_standby_behind(&scene);
    backlog_work_off(&scene.backlog, scene.daemon);
    postgres_crash(scene.primary);
    promote(&scene);
    backlog_assert_held(&scene.backlog, scene.daemon);
    eventually(logged(scene.daemon, "STORE_REWOUND") > 0);
}

/* The survivor misses no commit of its own. The daemon that could tell has gone with the primary. */
STORY(failover, one_daemon_of_two_cannot_vouch_for_an_asynchronous_standby)
{
    struct scene scene = scene_with(postgres_start_asynchronous_standby);
    struct daemon *sender = scene.daemon, *survivor = add_daemon(&scene);

    daemon_stop(survivor);
    leave_standby_behind(&scene);
    backlog_work_off(&scene.backlog, sender);
    daemon_kill(sender);
    postgres_crash(scene.primary);

    scene.daemon = survivor;
    promote(&scene);
    daemon_configure(survivor, "%s", backlog_settings(&scene.backlog, false));
    daemon_launch(survivor);
    backlog_assert_held(&scene.backlog, survivor);
    eventually(logged(survivor, "STORE_REWOUND") > 0);
}

/* A primary that stops in good order hands its standby everything. */
STORY(failover, an_asynchronous_one_that_every_daemon_proves_holds_nothing_back)
{
    struct scene scene = scene_with(postgres_start_asynchronous_standby);
    struct daemon *other = add_daemon(&scene);

    accept_task(other, "{'id': 'a', 'text': 'x'}");
    postgres_stop(scene.primary);
    promote(&scene);
    backlog_assert_not_held(&scene.backlog, scene.daemon);
    cr_assert_eq(logged(other, "STORE_REWOUND"), 0);
}

STORY(failover, a_synchronous_one_that_one_daemon_proves_holds_nothing_back)
{
    struct scene scene = scene_with(postgres_start_standby);

    daemon_kill(add_daemon(&scene));
    postgres_crash(scene.primary);
    promote(&scene);
    backlog_assert_not_held(&scene.backlog, scene.daemon);
}

#define WAITS_FOR_STANDBY "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

/* PostgreSQL then reports the commit as done, with only a warning. */
STORY(failover, a_cancelled_wait_for_the_standby_is_no_commit)
{
    struct postgres *primary = postgres_start(), *standby = postgres_start_standby(primary);
    struct database *database = database_on(primary);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 30s\nlease = 60s");

    postgres_freeze(standby);
    int client = submit_begin(daemon, "{'id': 'a', 'text': 'x'}");

    eventually(sql(database, "SELECT pg_cancel_backend(pid) " WAITS_FOR_STANDBY) &&
               socket_is_readable(client, 0));
    assert_problem(http_finish(client), 503, "commit_unknown");
    postgres_thaw(standby);
    eventually(same(row_state(database, "a"), "Succeeded"));
}

STORY(failover, without_its_synchronous_standby_a_daemon_is_not_ready_and_leaves_no_backends)
{
    enum { CONNECTIONS = 7 };
    struct postgres *primary = postgres_start(), *standby = postgres_start_standby(primary);
    struct database *database = database_on(primary);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 100ms\nlease = 500ms");
    int submits = 0;

    postgres_stop(standby);
    throughout(6 * SECOND, submit(daemon, "{'id': 't%d', 'text': 'x'}", ++submits)->status == 503);
    int64_t backends = sql_number(
        database, "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'taskwell%%'");

    cr_assert_leq(backends, CONNECTIONS, "%d backends", (int)backends);
    throughout(500 * MILLISECOND, get(daemon, "/readyz")->status == 503);

    postgres_restart(standby);
    eventually(get(daemon, "/readyz")->status == 200);
    eventually(submit(daemon, "{'id': 'afterwards', 'text': 'x'}")->status / 100 == 2);
    eventually(rows_where(database, "state <> 'Succeeded'") == 0);
}

STORY(failover, a_daemon_that_stopped_while_replication_was_synchronous_vouches_for_nothing_later)
{
    struct scene scene = scene_with(postgres_start_standby);
    struct daemon *sender = scene.daemon, *stopped = add_daemon(&scene);

    daemon_stop(stopped);
    sql(sender->database, "ALTER SYSTEM SET synchronous_standby_names = ''");
    sql(sender->database, "SELECT pg_reload_conf()");
    eventually(same(sql(sender->database, "SELECT sync_state FROM pg_stat_replication"), "async"));
    leave_standby_behind(&scene);
    backlog_work_off(&scene.backlog, sender);
    daemon_kill(sender);
    postgres_crash(scene.primary);

    scene.daemon = stopped;
    promote(&scene);
    daemon_configure(stopped, "%s", backlog_settings(&scene.backlog, false));
    daemon_launch(stopped);
    backlog_assert_held(&scene.backlog, stopped);
}
