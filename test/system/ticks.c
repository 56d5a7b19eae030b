/* Each tick of a schedule makes its task once, whatever hosts, clocks, retention and restores do. */
#include "test/support/dump.h"
#include "test/support/endpoints.h"
#include "test/support/fake_clock.h"
#include "test/support/jobs.h"
#include "test/support/schedules.h"

#define ORDER_EACH_SECOND                                                                                    \
    "'every': '1s', 'task': {'kind': 'deliver', 'to': 'acme', 'payload': {'order_id': '{id}'}}"
#define TICK_TIME "to_timestamp(right(id, 16) || '+00', 'YYYYMMDD\"T\"HH24MISS\"Z\"TZH')"

static void pause_schedule(const struct daemon *daemon, const char *name)
{
    assert_at(post(daemon, text("/schedules/%s/pause", name), NULL), "/paused", "true");
}

/* As if no daemon had run for so long. */
static void open_gap(struct database *database, const char *length)
{
    sql(database,
        "UPDATE taskwell.schedule SET next_tick = next_tick - interval '%s', "
        "planned_from = planned_from - interval '%s'",
        length, length);
}

static void assert_each_ordered_once(struct database *database, const struct stub *stub, const char *name)
{
    eventually(ticks_where(database, name, "state <> 'Succeeded'") == 0);
    cr_assert_eq(stub_orders(stub, NULL), ticks_of(database, name));
}

STORY(ticks, a_tick_orders_under_its_own_id)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED);

    add_schedule(
        daemon, "s",
        "{'every': 1, 'task': {'kind': 'deliver', 'to': 'acme', 'labels': {'a': '{id}'}, 'deadline': '1h', "
        "'sequence': 'q', 'payload': {'order_id': '{id}', '{id}' : ['\\u007bid}', 'a {id}', '\\'{id}', "
        "1.50]}}}");
    await_more_ticks(daemon->database, "s", 1);
    pause_schedule(daemon, "s");

    const char *id = at(get(daemon, "/schedules/s"), "/last/id");
    struct reply *task = await_confirmed(daemon, stub, id);
    assert_at(task, "/order_id", id);
    assert_at(task, "/labels/a", "{id}");
    assert_at(task, "/payload",
              quoted(text("{'order_id': '%s', '{id}' : ['%s', 'a {id}', '\\'{id}', 1.50]}", id, id)));
    assert_at(get(daemon, "/schedules/s"), "/last/state", "Succeeded");
    cr_assert_eq(ticks_where(daemon->database, "s", "created_at < " TICK_TIME), 0);
}

STORY(ticks, three_hosts_make_each_once_while_one_is_frozen_and_one_restarts)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct database *database = database_new();
    struct daemon *hosts[3];

    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        hosts[i] = daemon_start_on(database, "workers = 1\n[supplier.acme]\n%s" UNHURRIED, stub->supplier);
    add_schedule(hosts[0], "s", "{" ORDER_EACH_SECOND "}");
    daemon_freeze(hosts[0]);
    await_more_ticks(database, "s", 2);
    daemon_thaw(hosts[0]);
    for (struct polling restarts = polling_begin(2 * SECOND); polling_pause(&restarts);) {
        assert_status(put_schedule(hosts[1], "s", "{" ORDER_EACH_SECOND "}"), 200);
        daemon_stop(hosts[2]);
        daemon_launch(hosts[2]);
    }
    await_more_ticks(database, "s", 1);
    pause_schedule(hosts[0], "s");
    assert_each_ordered_once(database, stub, "s");

    /* Only a machine so busy that no poll came for a whole period may leave one out. */
    assert_sql(database, "0",
               "SELECT count(*) FROM (SELECT " TICK_TIME " - lag(" TICK_TIME ") OVER (ORDER BY id) AS step, "
               "created_at - lag(created_at) OVER (ORDER BY id) AS pause FROM taskwell.tasks) t "
               "WHERE step > '1 s' AND pause < '1 s'");
}

STORY(ticks, a_put_keeps_a_tick_that_is_due_and_a_gap_makes_only_the_latest)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *database = daemon->database, *holder = database_session(database);

    add_schedule(daemon, "same", "{'cron': '@yearly', 'task': {'text': 'x'}}");
    add_schedule(daemon, "changed", "{'cron': '@yearly', 'task': {'text': 'x'}}");
    add_schedule(daemon, "every", "{'every': '1000d', 'task': {'text': 'x'}}");

    /* No tick can be made without this table, so the puts come first. */
    sql(holder, "BEGIN; LOCK taskwell.allowance");
    sql(database, "UPDATE taskwell.schedule SET planned_from = 'epoch', next_tick = "
                  "taskwell.tick_after(timing, 'epoch')");
    assert_status(put_schedule(daemon, "same", "{'cron': '@yearly', 'task': {'text': 'y'}}"), 200);
    assert_status(put_schedule(daemon, "changed", "{'cron': '0 0 1 1,7 *', 'task': {'text': 'y'}}"), 200);
    sql(holder, "COMMIT");
    daemon_reload(daemon); /* a first poll looks that far back at once */

    eventually(rows_where(database, "state = 'Succeeded'") == 3);
    cr_assert_eq(ticks_where(database, "same", TICK_TIME " = date_trunc('year', now(), 'UTC')"), 1);
    cr_assert_eq(ticks_where(database, "changed", TICK_TIME " > now() - interval '185 days'"), 1);
    cr_assert_eq(ticks_where(database, "every", TICK_TIME " = date_bin('1000 days', now(), 'epoch')"), 1);
}

STORY(ticks, a_pause_is_not_made_up_for_and_retention_brings_no_tick_back)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *database = daemon->database;
    const char *body = "{'every': '1000d', 'task': {'text': 'x'}}";

    add_schedule(daemon, "s", "%s", body);
    daemon_stop(daemon);
    open_gap(database, "24000 h");
    daemon_launch(daemon);
    eventually(ticks_where(database, "s", "state = 'Succeeded'") == 1);
    eventually(sql_number(database, "SELECT taskwell.prune(0, 10)") == 1);
    assert_at(get(daemon, "/schedules/s"), "/last/state", ABSENT);

    assert_status(put_schedule(daemon, "s", "%s", body), 200);
    pause_schedule(daemon, "s");
    assert_at(post(daemon, "/schedules/s/resume", NULL), "/paused", "false");

    add_schedule(daemon, "witness", "{" EACH_SECOND "}");
    add_schedule(daemon, "paused", "{'paused': true, " EACH_SECOND "}");
    await_more_ticks(database, "witness", 2);
    cr_assert_eq(ticks_of(database, "s") + ticks_of(database, "paused"), 0);

    const char *resumed = at(put_schedule(daemon, "paused", "{" EACH_SECOND "}"), "/updated_at");
    await_more_ticks(database, "paused", 1);
    cr_assert_eq(ticks_where(database, "paused", text(TICK_TIME " < '%s'", resumed)), 0);
}

STORY(ticks, overlap_skip_waits_for_the_last_task_and_its_retry)
{
    struct daemon *daemon = daemon_start("workers = 1");

    add_schedule(daemon, "s", "{'every': 1, 'overlap': 'skip', 'task': {" ENDLESS "}}");
    add_schedule(daemon, "overlapping", "{'every': 1, 'task': {" ENDLESS "}}");
    eventually(!same(at(get(daemon, "/schedules/s"), "/last_skipped"), ABSENT));

    const char *id = at(get(daemon, "/schedules/s"), "/last/id");
    pause_schedule(daemon, "s");
    cancel(daemon, id);
    await_state(daemon, id, "Cancelled");
    assert_status(retry_task(daemon, id), 202);
    post(daemon, "/schedules/s/resume", NULL);
    await_more_ticks(daemon->database, "overlapping", 2);
    cr_assert_eq(ticks_of(daemon->database, "s"), 1);

    cancel(daemon, text("%s~retry", id));
    eventually(ticks_of(daemon->database, "s") == 2);
}

STORY(ticks, a_step_of_the_clock_neither_repeats_a_tick_nor_stalls_the_schedule)
{
    struct fake_clock *clock = fake_clock_new();
    struct database *database = database_on(fake_clock_start_postgres(clock));
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    /* Its ticks are half an hour from now and from each step. */
    add_schedule(daemon, "hourly", "{'cron': '%lld * * * *', 'task': {'text': 'x'}}",
                 (long long)(clock_wall() / MINUTE + 30) % 60);
    add_schedule(daemon, "s", "{" EACH_SECOND "}");
    fake_clock_step(clock, +5);
    eventually(ticks_where(database, "hourly", "state = 'Succeeded'") == 1);

    const char *made = at(get(daemon, "/schedules/hourly"), "/last/id");
    sql(database, "DELETE FROM taskwell.task WHERE id = '%s'", made); /* as retention would */
    fake_clock_step(clock, -5);
    await_more_ticks(database, "s", 2);
    fake_clock_step(clock, +1);
    eventually(ticks_of(database, "hourly") == 1);
    fake_clock_step(clock, +4);
    await_more_ticks(database, "s", 2);
    cr_assert_str_empty(row_state(database, made));
}

STORY(ticks, one_that_was_due_before_a_restore_is_asked_about_and_never_sent)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED ONE_ROUND);
    struct database *database = daemon->database;

    add_schedule(
        daemon, "sent",
        "{'cron': '@yearly', 'task': {'kind': 'deliver', 'to': 'acme', 'payload': {'order_id': '{id}'}}}");
    add_schedule(
        daemon, "lost",
        "{'cron': '@yearly', 'task': {'kind': 'deliver', 'to': 'acme', 'payload': {'order_id': '{id}'}}}");
    add_schedule(daemon, "harmless", "{'cron': '@yearly', 'task': {'text': 'x'}}");
    daemon_stop(daemon);
    open_gap(database, "1 year");

    const char *dump = dump_take(database);
    sql(database, "DELETE FROM taskwell.schedule WHERE name = 'lost'");
    daemon_launch(daemon);
    eventually(ticks_where(database, "sent", "state = 'Succeeded'") == 1);
    daemon_stop(daemon);
    dump_restore(dump, database, NULL);
    daemon_launch(daemon);

    eventually(ticks_of(database, "lost") == 1 && logged(daemon, "STORE_REWOUND") == 1);
    assert_at(await_person(daemon, at(get(daemon, "/schedules/lost"), "/last/id")), "/delivery/reason",
              "restored");
    await_confirmed(daemon, stub, at(get(daemon, "/schedules/sent"), "/last/id"));
    await_state(daemon, at(get(daemon, "/schedules/harmless"), "/last/id"), "Succeeded");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);

    assert_status(put_schedule(daemon, "lost", "{" ORDER_EACH_SECOND "}"), 200);
    eventually(ticks_where(database, "lost", "state = 'Succeeded'") > 0);
}

STORY(ticks, fail_unsent_once_no_daemon_allows_them)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED);
    struct database *database = daemon->database;
    struct daemon *other = daemon_start_on(database, "workers = 1");

    add_schedule(daemon, "s", "{" ORDER_EACH_SECOND "}");
    add_schedule(daemon, "echo", "{" EACH_SECOND "}");
    daemon_stop(daemon);
    await_more_ticks(database, "s", 1);
    cr_assert_eq(ticks_where(database, "s", "state = 'Failed'"), 0, "a daemon that restarts is waited for");
    daemon_stop(other);

    int sent = stub_orders(stub, NULL);
    daemon_configure(daemon, "workers = 1");
    daemon_launch(daemon);
    eventually(ticks_where(database, "s", "state = 'Failed' AND error_code = 'invalid_task'") > 0);
    eventually(logged(daemon, "TASK_FINAL", "id=s~", "Failed") > 0);
    cr_assert_eq(stub_orders(stub, NULL), sent);
    cr_assert_eq(ticks_where(database, "echo", "state = 'Failed'"), 0);

    /* The tenant `default` leaves the settings. */
    daemon_stop(daemon);
    sql(database, "UPDATE taskwell.lease SET ended_at = ended_at - interval '1 h'");
    setenv("ADMIN", daemon->token = "admin-0123456789abcdef", 1);
    daemon_configure(daemon, "workers = 1\n[tenant.ops]\ntoken = env:ADMIN\nadmin = yes");
    daemon_launch(daemon);
    eventually(ticks_where(database, "echo", "state = 'Failed'") > 0);
    assert_status(http(daemon, .method = "DELETE", .path = "/schedules/echo?tenant=default"), 200);
}

STORY(ticks, a_zone_that_the_server_has_lost_pauses_only_its_own_schedule)
{
    struct daemon *daemon = daemon_start("workers = 1");

    add_schedule(daemon, "s", "{'cron': '@yearly', 'task': {'text': 'x'}}");
    sql(daemon->database, "UPDATE taskwell.schedule SET timing.time_zone = 'Old/Name', next_tick = now()");
    eventually(same(at(get(daemon, "/schedules"), "/schedules/0/paused"), "true"));
    cr_assert_eq(ticks_of(daemon->database, "s"), 1);
    assert_contains(at(post(daemon, "/schedules/s/resume", NULL), "/detail"), "time zone");
}

STORY(ticks, a_tick_may_be_a_job_and_a_restore_holds_it_unless_it_is_idempotent)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *database = daemon->database;

    add_schedule(daemon, "once", "{'cron': '@yearly', 'task': {" JOB "}}");
    add_schedule(daemon, "again",
                 "{'cron': '@yearly', 'task': {" JOB ", 'idempotent': true, 'payload': '{id}'}}");
    daemon_stop(daemon);
    open_gap(database, "1 year");
    migrate_with(database, "--rewound");
    daemon_launch(daemon);

    struct reply *taken = http_finish(take_begin(daemon, "{'max': 2}"));
    cr_assert_eq(count_at(taken, "/jobs"), 1);
    assert_at(taken, "/jobs/0/payload", at(get(daemon, "/schedules/again"), "/last/id"));
    eventually(ticks_where(database, "once",
                           "state = 'Unknown' AND reason = 'restored' AND next_run_at IS NULL") == 1);
}

STORY(ticks, a_tick_may_be_an_event)
{
    struct daemon *daemon = daemon_start("workers = 1\n%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "customer", "");
    add_schedule(daemon, "s",
                 "{'every': 1, 'task': {'kind': 'event', 'type': 'day.ended', 'payload': '{id}'}}");
    eventually(contains(accepted_bodies("customer"), "\"s~20"));
}
