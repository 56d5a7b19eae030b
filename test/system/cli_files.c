/* The client with files of drafts, and with a daemon that is busy or cut off. */
#include "test/support/mock.h"
#include "test/support/support.h"

static struct outcome load(const struct daemon *daemon, const char *flag, const char *drafts)
{
    return run_program(ARGS(built("taskwell"), "submit", "--url", daemon->url, flag), quoted(drafts));
}

static const char *numbered_drafts(int count, const char *more_fields)
{
    struct buffer drafts = { 0 };

    for (int i = 1; i <= count; i++)
        buffer_printf(&drafts, "{'id': 'bulk-%d', 'text': 'x'%s}\n", i, more_fields);
    return keep(buffer_take(&drafts));
}

STORY(cli_files, a_batch_that_is_too_large_for_a_proxy_is_refused)
{
    struct mock *proxy = mock_start();

    mock_reply(proxy, 413, "<html>");

    struct outcome outcome =
        run_program(ARGS(built("taskwell"), "submit", "--url", proxy->url), quoted(numbered_drafts(1, "")));
    assert_exit(outcome, 1);
    assert_contains(outcome.err, "too large");
}

STORY(cli_files, a_dry_run_names_each_bad_line_and_needs_no_daemon)
{
    const char *file = scratch_file("drafts", quoted("\xef\xbb\xbf{'id': 'a', 'text': 'x'}\r\n"
                                                     "\r\n"
                                                     "{'id': 'b', 'text': 'cut\r\n"
                                                     "{'id': 'c', 'txet': 'x'}\r\n"
                                                     "{\r\n  'id': 'd'\r\n  'text': 'x'\r\n}\r\n"
                                                     "{\r\n  'id': 'e',\r\n  'text': 'x'\r\n}"));
    struct outcome checked =
        taskwell("submit", "--dry-run", "--file", file, "--url", text("127.0.0.1:%d", free_port()));

    assert_exit(checked, 1);
    assert_contains(checked.out, "5 drafts: 2 valid, 3 bad");
    assert_contains(checked.err, "line 3: the draft has no end");
    assert_contains(checked.err, "line 4: ");
    assert_contains(checked.err, "txet");
    assert_contains(checked.err, "line 7: invalid JSON: ");
    assert_exit(taskwell("submit", "--dry-run", "--file", scratch_file("empty", "")), 1);
}

STORY(cli_files, good_drafts_are_stored_once_and_as_they_were_written)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\n%s", stub->supplier);
    const char *payload = "{\r\n 'z': 1.10, 'order_id': 'o',\n 'a': 12345678901234567890123 }";
    const char *drafts = text("%s{'id': 'bulk-1', 'text': 'other'}\n"
                              "{'id': 'o', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o', 'payload': %s}",
                              numbered_drafts(1001, ", 'delay': '1h'"), payload);
    struct outcome first = load(daemon, NULL, drafts);

    assert_exit(first, 1);
    assert_contains(first.out, "1003 drafts: 1002 new, 0 there already, 1 refused");
    assert_contains(first.err, "line 1002: ");
    await_state(daemon, "o", "Succeeded");
    assert_at(stub_requests(stub), "/requests/0/body", quoted(payload));
    assert_contains(load(daemon, NULL, drafts).out, "0 new, 1002 there already");
    assert_contains(load(daemon, "--json", drafts).out, quoted("{'line':1002,'id':'bulk-1','status':409,"));

    struct outcome awaited =
        load(daemon, "--wait", "[{'id': 'p', 'text': 'x'}, {'id': 'q', 'kind': 'fail', 'text': 'x'}]");
    assert_exit(awaited, 4);
    assert_contains(awaited.out, "1 succeeded, 1 failed");
}

STORY(cli_files, a_batch_whose_commit_is_in_doubt_is_sent_again)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    proxy_arm(proxy, CUT_AFTER_COMMIT, "bulk-7");
    assert_exit(load(daemon, "--wait", numbered_drafts(10, "")), 0);
    cr_assert(proxy_has_sprung(proxy));
    cr_assert_eq(rows_where(database, "state = 'Succeeded'"), 10);

    proxy_set_down(proxy, true);
    struct outcome refused = load(daemon, "--retry-for=200ms", numbered_drafts(11, ""));
    assert_exit(refused, 3);
    assert_contains(refused.err, "stopped at line 1");
    proxy_set_down(proxy, false);
    assert_contains(load(daemon, NULL, numbered_drafts(11, "")).out, "1 new, 10 there already");
}
