/* What a person on call types, and types again. The judge is a supplier that keeps duplicates. */
#include "test/support/cli.h"
#include "test/support/jobs.h"
#include "test/support/orders.h"
#include "test/support/outage.h"

/* Until every task is finished or waits for a person. */
static void await_quiet(const struct daemon *daemon)
{
    for (struct polling polling = polling_begin(PATIENCE);;) {
        const struct reply *summary = get(daemon, "/summary");
        int64_t moving = 0;

        for (int i = 0; i < count_at(summary, "/open"); i++)
            moving += number_at(summary, text("/open/%d/count", i)) -
                      number_at(summary, text("/open/%d/needs_person", i));
        if (moving == 0)
            return;
        cr_assert(polling_pause(&polling), "%s", summary->body);
    }
}

static void assert_each_once(const struct stub *stub, int first, int last)
{
    const struct reply *ledger = stub_ledger(stub);

    cr_assert_eq(count_at(ledger, "/orders"), last - first + 1, "%d orders", count_at(ledger, "/orders"));
    for (int i = first; i <= last; i++)
        cr_assert_eq(occurrences(ledger->body, text("\"o-%d\"", i)), 1, "o-%d", i);
}

/* The number that opens the line with these words. */
static long count_before(const char *output, const char *words)
{
    const char *at = strstr(output, words);

    while (at > output && at[-1] != '\n')
        at--;
    return strtol(at, NULL, 10);
}

STORY(cli_on_call, the_same_forced_resend_three_times_orders_once)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(daemon_start("workers = 1\n%s", outage_settings(stub)));
    struct outcome last;

    outage_happen(daemon, stub, 0, 1);
    outage_hide_orders(stub);
    for (int i = 0; i < 3; i++) {
        last = taskwell("resolve", "resend", "o-1", "--force");
        await_person(daemon, "o-1");
    }
    assert_each_once(stub, 1, 1);
    assert_exit(last, 1);
    assert_contains(last.err, "add --attempt");
    assert_exit(taskwell("resolve", "abandon", "o-1", "--force"), 1);
    assert_exit(taskwell("resolve", "resend", "--all", "--force", "--attempt", "9"), 2);

    /* Who has read the attempts may order again, but not twice with one command. */
    const char *seen = text("%d", count_at(get(daemon, "/tasks/o-1"), "/delivery/attempts"));
    assert_exit(taskwell("resolve", "resend", "o-1", "--force", "--attempt", seen), 0);
    await_person(daemon, "o-1");
    assert_exit(taskwell("resolve", "resend", "o-1", "--force", "--attempt", seen), 1);
    cr_assert_eq(stub_orders(stub, NULL), 2);
}

STORY(cli_on_call, a_bulk_forced_resend_that_is_interrupted_and_run_again_orders_each_once)
{
    enum { ORDERS = 400, GARBLED = ORDERS / 10 };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(
        daemon_start("workers = 1\n[supplier.acme]\nurl = %s/orders\npaused = yes\n" ONE_ROUND, stub->url));

    queue_orders(daemon, "o-", ORDERS, "acme");
    daemon_stop(daemon);
    assert_exit(taskwell("migrate", "--rewound", "--config", daemon->config), 0);
    daemon_configure(daemon, "workers = 1\n[supplier.acme]\nurl = %s/orders\n" ONE_ROUND, stub->url);
    daemon_launch(daemon);
    await_quiet(daemon);
    stub_fault(stub, "wrong_order", GARBLED);

    struct database *lock = lock_task(daemon->database, "o-200");
    pid_t client = process_start(ARGS(built("taskwell"), "resolve", "resend", "--to", "acme", "--force"),
                                 scratch("first"));
    eventually(lock_waiters(daemon->database, "%") > 0);
    kill(client, SIGINT);
    eventually(sql_number(daemon->database, "SELECT count(*) FROM taskwell.bulk WHERE state = 'stopped'") ==
               1);
    sql(lock, "COMMIT");
    cr_assert_eq(process_wait(client), 128 + SIGINT);
    assert_contains(file_read(scratch("first")), "`taskwell bulk resume 1`");
    eventually(stub_orders(stub, NULL) > GARBLED);
    await_quiet(daemon);
    cr_assert_lt(stub_orders(stub, NULL), ORDERS);
    cr_assert_eq(count_before(file_read(scratch("first")), " still to do"), ORDERS - stub_orders(stub, NULL));

    struct outcome again = taskwell("resolve", "resend", "--to", "acme", "--force");
    await_quiet(daemon);
    assert_each_once(stub, 1, ORDERS);
    assert_exit(again, 0);
    assert_contains(again.out, " skipped: stale");

    /* A request of the first run may still have been under way, and its task is skipped too. */
    cr_assert_geq(count_before(again.out, " skipped: stale"), GARBLED);
}

STORY(cli_on_call, a_reply_that_a_proxy_spoiled_is_no_reason_to_ask_again)
{
    static const struct {
        int status;
        const char *body;
    } replies[] = { { 200, "<html>" },
                    { 408, "" },
                    { 504, "{'code': 'timeout', 'detail': 'upstream is slow'}" } };

    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        struct mock *proxy = mock_start();

        mock_reply(proxy, 503, "{'code': 'overloaded', 'detail': 'it stored nothing'}");
        mock_reply(proxy, replies[i].status, replies[i].body);
        struct outcome outcome = taskwell("resolve", "resend", "a", "--url", proxy->url, "--retry-for", "1s");
        cr_assert_eq(mock_count(proxy), 2, "after a %d", replies[i].status);
        assert_exit(outcome, 3);
        assert_contains(outcome.err, "may have taken effect");
    }
}

STORY(cli_on_call, bulk_retry_takes_only_what_nobody_decided_against)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(outage_with_failures(stub));
    struct outcome retried = taskwell("retry", "--to", "acme", "--since", "1d");

    await_quiet(daemon);
    outage_assert_only_lost_retried(stub);
    assert_exit(retried, 0);
    assert_contains(retried.out, "1 skipped: rejected");
    assert_contains(retried.out, "1 skipped: withdrawn");
    assert_contains(retried.out, "1 skipped: abandoned");
    assert_contains(taskwell("retry", "--all", "--json").err, "2 skipped: already retried");
    assert_contains(taskwell("get", "lost-1").out, "retried as  lost-1~retry");
    assert_contains(taskwell("get", "lost-1~retry").out, "retry of    lost-1");

    assert_exit(taskwell("retry", "--reason", "rejected"), 0);
    await_quiet(daemon);
    cr_assert(stub_orders(stub, "rejected") == 1 && stub_orders(stub, NULL) == 4);
}

STORY(cli_on_call, bulk_retry_goes_oldest_first)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 2"));

    for (int i = 10; i < 50; i++)
        sql(daemon->database,
            "SELECT taskwell.submit('{\"id\": \"f%d\", \"kind\": \"fail\", \"text\": \"x\"}')", i);
    await_quiet(daemon);
    assert_exit(taskwell("retry", "--all", "--limit", "36"), 0);

    const struct reply *newest = get(daemon, "/tasks?limit=36");
    for (int i = 0; i < 36; i++)
        assert_at(newest, text("/tasks/%d/id", i), text("f%d~retry", 45 - i));
}

STORY(cli_on_call, after_a_restore_the_cancelled_are_abandoned_and_the_rest_resent)
{
    enum { ORDERS = 300, CANCELLED = 60 };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(daemon_with_stub(stub, ONE_ROUND "paused = yes\n"));
    const char *abandon[CANCELLED + 5] = { built("taskwell"), "resolve", "abandon", "--force" };

    queue_orders(daemon, "o-", ORDERS, "acme");
    daemon_stop(daemon);
    assert_exit(taskwell("migrate", "--rewound", "--config", daemon->config), 0);
    daemon_configure(daemon, "workers = 1\n[supplier.acme]\n%s" ONE_ROUND, stub->supplier);
    daemon_launch(daemon);
    await_quiet(daemon);
    assert_contains(taskwell("summary").out, "restored  The database went back in time");
    assert_contains(taskwell("get", "o-1").out, "restored: The database went back in time");

    for (int i = 0; i < CANCELLED; i++)
        abandon[4 + i] = text("o-%d", i + 1);
    for (int run = 0; run < 2; run++) {
        struct outcome outcome = run_program(abandon, NULL);
        assert_exit(outcome, 0);
        assert_contains(outcome.out, "60 abandoned");
    }
    assert_exit(taskwell("resolve", "resend", "--reason", "restored", "--force"), 0);
    await_quiet(daemon);
    assert_each_once(stub, CANCELLED + 1, ORDERS);
    cr_assert_eq(rows_where(daemon->database, "state = 'Succeeded'"), ORDERS - CANCELLED);

    abandon[4] = "o-300";
    struct outcome late = run_program(abandon, NULL);
    assert_exit(late, 1);
    assert_contains(late.err, "taskwell: o-300: ");
    assert_contains(late.out, "59 abandoned");
}

STORY(cli_on_call, a_restored_order_that_is_just_being_asked_about_is_not_missed)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *look_up = mock_start();
    struct daemon *daemon = aimed_at(daemon_with_stub(stub, "paused = yes\n"));

    queue_orders(daemon, "o-", 2, "acme");
    daemon_stop(daemon);
    assert_exit(taskwell("migrate", "--rewound", "--config", daemon->config), 0);
    mock_add(look_up, .bytes = "");
    mock_add(look_up, .bytes = "");
    mock_reply(look_up, 404, "{}");
    daemon_configure(
        daemon,
        "workers = 1\n[supplier.acme]\nurl = %s/orders\nquery_url = %s/{key}\nread_timeout = 2s\n" ONE_ROUND,
        stub->url, look_up->url);
    daemon_launch(daemon);
    eventually(mock_count(look_up) >= 2);

    pid_t abandon =
        process_start(ARGS(built("taskwell"), "resolve", "abandon", "o-1", "--force"), scratch("out"));
    assert_exit(taskwell("resolve", "resend", "--reason", "restored", "--order-id", "o-2", "--force"), 0);
    cr_assert_eq(process_wait(abandon), 0);
    await_quiet(daemon);
    assert_each_once(stub, 2, 2);
    cr_assert_str_eq(state_of(daemon, "o-1"), "Failed");
}

STORY(cli_on_call, a_decision_can_wait_for_its_outcome)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(daemon_start("workers = 1\n%s", outage_settings(stub)));

    outage_happen(daemon, stub, 1, 2);
    assert_prints(taskwell("resolve", "query", "o-1", "--wait"), "o-1 Succeeded");
    assert_contains(output_of(taskwell("resolve", "query", "o-2", "--wait"), 5), "needs a person");
    assert_contains(output_of(taskwell("resolve", "query", "--all", "--wait"), 5), "2 still in doubt");
    assert_prints(taskwell("resolve", "resend", "o-2", "--force", "--wait"), "o-2 Succeeded");
    assert_prints(taskwell("resolve", "resend", "--all", "--force", "--wait"), "succeeded");
    outage_assert_cleared(daemon, stub, 3);
}

STORY(cli_on_call, a_refusal_that_the_supplier_told_of_is_recorded)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(daemon_start("workers = 1\n%s", outage_settings(stub)));

    outage_happen(daemon, stub, 0, 1);
    assert_exit(taskwell("resolve", "reject", "o-1"), 1);
    assert_exit(taskwell("resolve", "reject", "o-1", "--force"), 0);
    assert_at(await_state(daemon, "o-1", "Failed"), "/delivery/outcome", "REJECTED");
    assert_contains(output_of(taskwell("resolve", "reject", "o-1", "--json"), 0), "REJECTED");
    assert_contains(output_of(taskwell("resolve", "confirm", "o-1", "--json"), 1), "not_unknown");
}

STORY(cli_on_call, a_job_may_be_abandoned_twice)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    assert_exit(taskwell("submit", "--id", "j", "--queue", "q"), 0);
    take_job(daemon, "j", NULL);
    end_leases(daemon->database);
    await_state(daemon, "j", "Unknown");
    assert_exit(taskwell("resolve", "abandon", "j"), 0);
    assert_prints(taskwell("resolve", "abandon", "j"), "1 abandoned");
}

STORY(cli_on_call, a_supplier_or_a_command_is_paused_by_name)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(daemon_start(
        "workers = 1\n[supplier.acme]\n%s[supplier.held]\n%spaused = yes\n[command.acme]\nargv = /bin/true\n"
        "[command.backup]\nargv = /bin/true\n",
        stub->supplier, stub->supplier));

    assert_contains(taskwell("pause", "--command", "acme").out, "command \"acme\" is paused");
    assert_contains(taskwell("suppliers").out, "acme  order     no ");
    assert_contains(taskwell("pause", "backup").out, "command \"backup\" is paused");
    assert_contains(taskwell("pause", "acme").out, "supplier \"acme\" is paused");
    assert_contains(taskwell("pause", "a/b").err, "no supplier or command is called \"a/b\"");
    assert_exit(taskwell("pause", "backup", "--supplier"), 1);
    assert_exit(taskwell("pause"), 2);

    eventually(
        contains(taskwell("suppliers").out, "acme  order     yes     up     up       no      0       0 "));
    assert_at(place_order(daemon, "o-1", "acme"), "/state", "Queued");
    assert_exit(taskwell("resume", "acme"), 0);
    await_confirmed(daemon, stub, "o-1");

    struct outcome held = taskwell("resume", "held");
    assert_exit(held, 1);
    assert_contains(held.err, "still paused");

    place_order(daemon, "o-2", "held");
    daemon_configure(daemon, "workers = 1");
    daemon_reload(daemon);
    eventually(contains(taskwell("summary").out, "not configured"));
    assert_prints(taskwell("suppliers"), "\nheld not configured ");
}
