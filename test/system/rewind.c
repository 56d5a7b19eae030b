/* A store that went back in time does not know what was sent or cancelled since, and sends none of it. */
#include "test/support/backlog.h"
#include "test/support/dump.h"
#include "test/support/orders.h"

static struct backlog backlog_of(int wanted, int unwanted)
{
    return (struct backlog){ stub_start_keeping_duplicates(), .wanted = wanted, .unwanted = unwanted };
}

static void assert_noticed(const struct backlog *backlog, const struct daemon *daemon)
{
    backlog_assert_held(backlog, daemon);
    eventually(logged(daemon, "STORE_REWOUND") > 0);
}

static struct daemon *start_with_new_state_dir(const struct backlog *backlog, struct database *database)
{
    return daemon_start_on(database, "%s", backlog_settings(backlog, false));
}

STORY(rewind, a_restored_dump_sends_nothing_again)
{
    struct backlog backlog = backlog_of(200, 20);
    struct daemon *daemon = backlog_begin(&backlog, database_new());
    const char *dump = dump_take(daemon->database);

    backlog_work_off(&backlog, daemon);
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    daemon_launch(daemon);
    assert_noticed(&backlog, daemon);

    assert_problem(resolve(daemon, "unwanted-1", "{'action': 'resend'}"), 409, "unsafe");
    assert_status(resolve(daemon, "unwanted-1", "{'action': 'query'}"), 200);
    backlog_assert_held(&backlog, daemon);
}

STORY(rewind, a_dump_is_noticed_with_a_new_state_dir_and_plain_migrate_vouches_for_nothing)
{
    struct backlog backlog = backlog_of(200, 20);
    struct daemon *daemon = backlog_begin(&backlog, database_new());
    struct database *elsewhere = database_new_empty();
    const char *dump = dump_take(daemon->database);

    backlog_work_off(&backlog, daemon);
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    assert_noticed(&backlog, start_with_new_state_dir(&backlog, daemon->database));

    dump_restore(dump, elsewhere, NULL);
    migrate_with(elsewhere, NULL);
    assert_noticed(&backlog, start_with_new_state_dir(&backlog, elsewhere));
}

STORY(rewind, a_dump_is_noticed_under_a_running_daemon)
{
    struct backlog backlog = backlog_of(50, 5);
    struct daemon *daemon = backlog_begin(&backlog, database_new());
    const char *dump = dump_take(daemon->database);

    backlog_work_off(&backlog, daemon);
    dump_restore(dump, daemon->database, NULL);
    assert_noticed(&backlog, daemon);
    eventually(submit(daemon, "{'id': 'afterwards', 'text': 'x'}")->status / 100 == 2);
    await_state(daemon, "afterwards", "Succeeded");
}

/* The copy has the identity of the original, so only a daemon's marks or a person can tell. */
STORY(rewind, a_data_folder_that_is_put_back_is_noticed_by_the_marks_or_declared)
{
    struct backlog backlog = backlog_of(20, 2);
    struct postgres *postgres = postgres_start();
    struct daemon *daemon = backlog_begin(&backlog, database_on(postgres));
    const char *copy = postgres_copy_folder(postgres);

    backlog_work_off(&backlog, daemon);
    postgres_put_back(postgres, copy);
    assert_noticed(&backlog, daemon);

    /* The marks outlast a kill, and a person's word does not outweigh them. Nor do others' commits hide the
     * gap. */
    daemon_kill(daemon);
    postgres_put_back(postgres, copy);
    sql(daemon->database, "CREATE TABLE shop (n integer)");
    sql(daemon->database, "DO $$BEGIN FOR i IN 1..5000 LOOP INSERT INTO shop SELECT generate_series(1, 10); "
                          "COMMIT; END LOOP; END$$");
    migrate_with(daemon->database, "--nothing-lost");
    daemon_launch(daemon);
    backlog_assert_held(&backlog, daemon);

    daemon_stop(daemon);
    postgres_put_back(postgres, copy);
    migrate_with(daemon->database, "--rewound");
    backlog_assert_held(&backlog, start_with_new_state_dir(&backlog, daemon->database));
}

STORY(rewind, a_daemon_that_arrives_later_holds_no_new_task)
{
    struct backlog backlog = backlog_of(5, 1);
    struct daemon *first = backlog_begin(&backlog, database_new());
    const char *dump = dump_take(first->database);

    backlog_work_off(&backlog, first);
    struct daemon *second = start_with_new_state_dir(&backlog, first->database);

    place_order(second, "wanted-by-the-second", "acme");
    await_state(second, "wanted-by-the-second", "Succeeded");
    daemon_stop(second);
    daemon_stop(first);
    dump_restore(dump, first->database, NULL);
    daemon_configure(first, "%s", backlog_settings(&backlog, true));
    daemon_launch(first);
    place_order(first, "new", "acme");
    daemon_stop(first);
    daemon_launch(first);

    daemon_launch(second);
    assert_attempts(await_confirmed(second, backlog.stub, "new"), "send");
    assert_at(await_person(second, "unwanted-1"), "/delivery/reason", "restored");
}

static void submit_in_sql(struct database *database, const char *id, const char *fields)
{
    sql(database, "SELECT taskwell.submit('%s', 'shop')",
        quoted(text("{'id': '%s', 'payload': {'order_id': '%s'}, %s}", id, id, fields)));
}

/* The commands place orders too, so that the ledger counts their runs. */
static struct daemon *prepare_shop(const struct stub *stub)
{
    const char *argv = text("argv = curl -sf %s/orders -H 'Idempotency-Key: k' --data-binary @-", stub->url);

    setenv("SHOP_TOKEN", "token-of-the-shop", true);
    struct daemon *daemon = daemon_prepare(
        database_new_empty(),
        "workers = 1\n[tenant.shop]\ntoken = env:SHOP_TOKEN\nsuppliers = *\ncommands = *\n"
        "[supplier.acme]\n%s" UNHURRIED ONE_ROUND "[supplier.hook]\ncontract = webhook\nurl = %s/webhook\n"
        "[command.once]\n%s\n[command.again]\n%s\nidempotent = yes\n[command.failing]\nargv = false",
        stub->supplier, stub->url, argv, argv);

    daemon->token = getenv("SHOP_TOKEN");
    migrate_with(daemon->database, NULL);
    return daemon;
}

STORY(rewind, only_what_must_not_happen_twice_is_held)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = prepare_shop(stub);
    struct database *database = daemon->database;

    submit_in_sql(database, "once", "'kind': 'command', 'command': 'once'");
    submit_in_sql(database, "again", "'kind': 'command', 'command': 'again'");
    submit_in_sql(database, "hook", "'kind': 'deliver', 'to': 'hook'");
    submit_in_sql(database, "far-off",
                  "'kind': 'deliver', 'to': 'acme', 'order_id': 'far-off', 'run_at': '2100-01-02T03:04:05Z'");
    sql(database, "SELECT taskwell.submit('{\"id\": \"echo\", \"text\": \"x\"}', 'shop')");
    const char *dump = dump_take(database);

    daemon_launch(daemon);
    eventually(rows_where(database, "state = 'Succeeded'") == 4);
    daemon_stop(daemon);
    dump_restore(dump, database, NULL);
    daemon_launch(daemon);

    await_state(daemon, "again", "Succeeded");
    await_state(daemon, "hook", "Succeeded");
    await_state(daemon, "echo", "Succeeded");
    await_state(daemon, "once", "Unknown");
    assert_at(get(daemon, "/tasks?reason=restored&kind=command&needs_person=true"), "/tasks/0/id", "once");
    assert_problem(resolve(daemon, "once", "{'action': 'resend'}"), 409, "unsafe");
    cr_assert(stub_orders(stub, "once") == 1 && stub_orders(stub, "again") == 2);

    place_order(daemon, "new", "acme");
    assert_attempts(await_confirmed(daemon, stub, "new"), "send");
    submit_in_sql(database, "new-run", "'kind': 'command', 'command': 'once'");
    await_state(daemon, "new-run", "Succeeded");

    assert_at(await_person(daemon, "far-off"), "/delivery/reason", "restored");
    assert_status(resolve(daemon, "far-off", "{'action': 'resend', 'force': true}"), 200);
    eventually(rows_where(database, "next_run_at - '2100-01-02T03:04:05Z' BETWEEN '0' AND '20s'") == 1);
    cr_assert_eq(stub_orders(stub, "far-off"), 0);
}

static void retry(const struct daemon *daemon, const char *id)
{
    assert_status(post(daemon, text("/tasks/%s/retry", id), NULL), 202);
}

STORY(rewind, the_retry_of_a_task_that_ended_before_it_is_held)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = prepare_shop(stub);

    daemon_launch(daemon);
    stub_fault(stub, "reject", 2);
    schedule_orders(daemon, "rejected-", 2, "acme");
    submit_in_sql(daemon->database, "run", "'kind': 'command', 'command': 'failing'");
    accept_task(daemon, "{'id': 'fail', 'kind': 'fail', 'text': 'x'}");
    eventually(rows_where(daemon->database, "state = 'Failed'") == 4);
    const char *dump = dump_take(daemon->database);

    retry(daemon, "rejected-1");
    await_confirmed(daemon, stub, "rejected-1~retry");
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    daemon_launch(daemon);

    retry(daemon, "rejected-1");
    await_confirmed(daemon, stub, "rejected-1~retry");
    retry(daemon, "rejected-2");
    assert_at(await_person(daemon, "rejected-2~retry"), "/delivery/reason", "restored");
    cr_assert_eq(stub_orders(stub, "rejected-2"), 0);
    retry(daemon, "run");
    cr_assert_eq(count_at(await_state(daemon, "run~retry", "Unknown"), "/attempts"), 0);
    retry(daemon, "fail");
    await_state(daemon, "fail~retry", "Failed");

    stub_fault(stub, "reject", 1);
    place_order(daemon, "new", "acme");
    await_state(daemon, "new", "Failed");
    retry(daemon, "new");
    assert_attempts(await_confirmed(daemon, stub, "new~retry"), "send");
}

STORY(rewind, a_restart_or_a_crash_holds_nothing_back)
{
    struct backlog backlog = backlog_of(20, 2);
    struct postgres *postgres = postgres_start();
    struct daemon *daemon = backlog_begin(&backlog, database_on(postgres));

    postgres_crash(postgres);
    postgres_restart(postgres);
    eventually(submit(daemon, "{'id': 'a', 'text': 'x'}")->status / 100 == 2);
    daemon_kill(daemon);
    postgres_crash(postgres);
    postgres_restart(postgres);
    daemon_launch(daemon);
    daemon_stop(daemon);

    /* Upkeep gives the tables new files, and forgets old transactions. */
    sql(daemon->database, "VACUUM (FULL, FREEZE)");
    postgres_stop(postgres);
    postgres_restart(postgres);
    migrate_with(daemon->database, NULL);
    daemon_launch(daemon);
    backlog_assert_not_held(&backlog, daemon);
}

STORY(rewind, a_planned_move_holds_nothing_back)
{
    struct backlog backlog = backlog_of(20, 2);
    struct daemon *daemon = backlog_begin(&backlog, database_on(postgres_start()));

    daemon_stop(daemon);
    const char *dump = dump_take(daemon->database);

    daemon->database = database_new_empty();
    dump_restore(dump, daemon->database, NULL);
    migrate_with(daemon->database, "--nothing-lost");
    daemon_configure(daemon, "%s", backlog_settings(&backlog, true));
    daemon_launch(daemon);
    backlog_assert_not_held(&backlog, daemon);

    /* The word was for that move alone. */
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    daemon_launch(daemon);
    assert_noticed(&backlog, daemon);
}

/* Of 2,000 orders in the dump, 950 went out afterwards, 50 were cancelled, and 1,000 still waited. */
STORY(rewind, the_manuals_steps_end_with_every_order_once)
{
    enum { CANCELLED = 50, WAITING = 1000 };
    struct backlog backlog = backlog_of(950, CANCELLED);
    const char *supplier = backlog.stub->supplier;
    const char *abandon[CANCELLED + 5] = { built("taskwell"), "resolve", "abandon", "--force" };

    backlog.server = text("[supplier.later]\n%spaused = yes", supplier);
    struct daemon *daemon = backlog_begin(&backlog, database_new());
    struct database *database = daemon->database;

    schedule_orders(daemon, "waiting-", WAITING, "later");
    const char *dump = dump_take(database);

    backlog_work_off(&backlog, daemon);
    daemon_stop(daemon);
    dump_restore(dump, database, NULL);
    daemon_configure(daemon, "[supplier.acme]\n%s" UNHURRIED "[supplier.later]\n%s" UNHURRIED, supplier,
                     supplier);
    setenv("TASK_URL", daemon->url, true);

    daemon_launch(daemon);
    eventually_within(2 * PATIENCE,
                      rows_where(database, "state = 'Running' OR next_run_at IS NOT NULL") == 0);
    cr_assert_eq(stub_orders(backlog.stub, NULL), backlog.wanted);
    for (int i = 0; i < CANCELLED; i++)
        abandon[4 + i] = text("unwanted-%d", i + 1);
    assert_exit(run_program(abandon, NULL), 0);
    assert_exit(taskwell("resolve", "resend", "--reason", "restored", "--force"), 0);

    eventually(rows_where(database, "finished_at IS NULL") == 0);
    assert_sql(database, "unwanted|Failed|abandoned|50\nwaiting|Succeeded||1000\nwanted|Succeeded||950",
               "SELECT split_part(id, '-', 1), state, error_code, count(*) FROM taskwell.tasks"
               " GROUP BY 1, 2, 3 ORDER BY 1");
    assert_ledger_agrees(database, backlog.stub);
}

STORY(rewind, migrate_closes_what_a_restore_without_grants_left_open)
{
    struct database *database = database_new_empty();
    const char *open_functions = "SELECT proname FROM pg_proc WHERE pronamespace = 'taskwell'::regnamespace"
                                 " AND has_function_privilege('public', oid, 'EXECUTE')";

    dump_restore(dump_take(database_new()), database, "--no-acl");
    assert_contains(sql(database, "%s", open_functions), "submit");
    migrate_with(database, NULL);
    assert_sql(database, "", "%s", open_functions);
}

STORY(rewind, a_daemon_that_only_renewed_its_lease_notices_too)
{
    struct backlog backlog = backlog_of(5, 1);
    struct postgres *postgres = postgres_start();
    struct daemon *idle = backlog_begin(&backlog, database_on(postgres));
    const char *copy = postgres_copy_folder(postgres);

    daemon_stop(idle);
    struct daemon *sender = daemon_start_on(idle->database, "%s", backlog_settings(&backlog, true));

    backlog_work_off(&backlog, sender);
    daemon_stop(sender);
    postgres_put_back(postgres, copy);
    daemon_configure(idle, "%s", backlog_settings(&backlog, false));
    daemon_launch(idle);
    assert_noticed(&backlog, idle);
}

STORY(rewind, an_answer_from_before_it_is_not_believed_and_proves_no_second_one)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\nlease = 1s\ndb_timeout = 30s");

    accept_task(daemon, "{'id': 'kept', 'text': 'x'}");
    await_state(daemon, "kept", "Succeeded");
    const char *dump = dump_take(database);

    proxy_arm(proxy, HOLD_AFTER_COMMIT, "undone");
    int client = submit_begin(daemon, "{'id': 'undone', 'text': 'x'}");

    eventually(proxy_has_sprung(proxy) && *row_state(database, "undone") != '\0');
    dump_restore(dump, database, NULL);
    eventually(logged(daemon, "STORE_REWOUND") == 1);
    int64_t renewals = sql_number(database, "SELECT max(renewals) FROM taskwell.lease");

    eventually(sql_number(database, "SELECT max(renewals) FROM taskwell.lease") > renewals + 1);
    proxy_release(proxy);
    assert_problem(http_finish(client), 503, "commit_unknown");
    eventually(submit(daemon, "{'id': 'undone', 'text': 'x'}")->status == 202);
    await_state(daemon, "undone", "Succeeded");
    assert_sql(database, "1", "SELECT taskwell.rewinds()");
}
