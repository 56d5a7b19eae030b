/* The client's commands on single tasks and on filters. */
#include "test/support/cli.h"
#include "test/support/mock.h"
#include "test/support/outage.h"
#include "test/support/support.h"

STORY(cli, the_exit_status_says_what_became_of_a_task)
{
    aimed_at(daemon_start("workers = 1"));

    assert_contains(output_of(taskwell("submit", "hello", "--id", "a/b c", "--wait"), 0), "completed:a/b c");
    assert_contains(complaint_of(taskwell("submit", "hello", "--id=a/b c"), 0), "there already");
    assert_contains(complaint_of(taskwell("submit", "other", "--id", "a/b c"), 1), "a/b c");
    assert_contains(output_of(taskwell("submit", "oh no", "--kind", "fail", "--wait"), 4), "oh no");
    assert_contains(
        output_of(taskwell("submit", "idle", "--id", "w", "--delay", "1h", "--timeout", "1ms"), 5), "Queued");
    assert_contains(output_of(taskwell("cancel", "w"), 0), "Cancelled");
    assert_contains(output_of(taskwell("retry", "w"), 0), "w~retry");
    assert_at(reply_of(output_of(taskwell("get", "w~retry", "--wait", "--json"), 0)), "/state", "Succeeded");
    assert_contains(complaint_of(taskwell("get", "nobody"), 1), "nobody");
    assert_contains(complaint_of(taskwell("list", "--url", text("http://127.0.0.1:%d", free_port())), 3),
                    "taskwell start");
}

STORY(cli, a_command_line_that_could_touch_too_much_is_refused)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    assert_exit(taskwell("submit", "later", "--id", "a", "--delay", "1h"), 0);
    assert_contains(complaint_of(taskwell("cancel"), 2), "--all");
    assert_exit(taskwell("cancel", "--limit", "5"), 2);
    assert_exit(taskwell("cancel", "--to", ""), 2);
    assert_exit(taskwell("cancel", "--all", "--reason", "--dry-run"), 2);
    assert_exit(taskwell("cancel", "a", "--kind", "echo"), 2);
    assert_contains(complaint_of(taskwell("cancel", "--al"), 2), "no flag \"--al\"");
    assert_contains(complaint_of(taskwell("cancel", "-all"), 2), "no flag \"-all\"");
    assert_contains(complaint_of(taskwell("resolve", "resend", "a", "--for"), 2), "no flag \"--for\"");
    assert_contains(complaint_of(taskwell("cancel", "--all", "--to"), 2), "--to needs a value: SUPPLIER");
    assert_contains(complaint_of(taskwell("cancel", "--", "--all"), 1), "--all: ");
    assert_contains(output_of(taskwell("cancel", "--all", "-h"), 0), "usage: ");
    assert_contains(output_of(taskwell("submit", "--priority", "-5", "--id=--a", "--dry-run", "--", "-h"), 0),
                    quoted("{'id':'--a','text':'-h','priority':-5}"));
    assert_contains(complaint_of(taskwell("check", "--fore"), 1), "unknown flag --fore");
    assert_contains(complaint_of(taskwell("check", "--rewound"), 1), "unknown flag --rewound");
    assert_contains(complaint_of(taskwell("check", "--foreground=no"), 1), "takes no value");
    assert_exit(taskwell("submit", "x", "--id", "caf\xe9"), 2);
    assert_exit(taskwell("resolve", "resend", "a", "--force=no"), 2);
    assert_exit(taskwell("resolve", "confirm", "--all", "--reference", "S-1"), 2);
    assert_contains(output_of(taskwell("cancel", "--all", "--dry-run"), 0), "cancel 1 task.");
    assert_prints(taskwell("cancel", "a", "--dry-run"), "cancel 1 task.");
    cr_assert_str_eq(state_of(daemon, "a"), "Queued");
}

STORY(cli, many_tasks_are_awaited_in_their_order)
{
    enum { TASKS = 40 };
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));
    const char *words[TASKS + 5] = { built("taskwell"), "get", "--json", "--wait" };

    for (int i = 0; i < TASKS; i++)
        words[4 + i] = text("t%d", i);
    sql(daemon->database,
        "SELECT taskwell.submit(json_build_object('id', 't' || n, 'text', 'x', "
        "'delay', '100ms')) FROM generate_series(0, %d) n",
        TASKS - 1);

    const char *line = output_of(run_program(words, NULL), 0);
    for (int i = 0; i < TASKS; i++)
        cr_assert_not_null(line = strstr(line, text("completed:t%d\"", i)));
}

/* All three tasks succeed during the first wait. Until then "b" is in doubt, and "c" is not there. */
static struct mock_answer answer_around_a_wait(const char *request)
{
    static bool waited;

    waited |= contains(request, "Prefer: wait");
    return (struct mock_answer){
        .bytes = waited                          ? "HTTP/1.0 200 OK\r\n\r\n{\"state\":\"Succeeded\"}"
                 : contains(request, "/tasks/a") ? "HTTP/1.0 200 OK\r\n\r\n{\"state\":\"Queued\"}"
                 : contains(request, "/tasks/b")
                     ? "HTTP/1.0 200 OK\r\n\r\n{\"state\":\"Unknown\"}"
                     : "HTTP/1.0 404 No\r\n\r\n{\"code\":\"not_found\",\"detail\":\"not yet\"}",
        .then = THEN_CLOSE
    };
}

STORY(cli, what_was_read_before_a_wait_is_read_again)
{
    struct mock *daemon = mock_start();

    mock_answer_with(daemon, answer_around_a_wait);
    const char *tasks =
        output_of(taskwell("get", "a", "b", "c", "--wait", "--json", "--url", daemon->url), 0);
    cr_assert_eq(occurrences(tasks, "Succeeded"), 3);
}

STORY(cli, a_page_may_hold_any_number_of_values)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    sql(daemon->database,
        "SELECT taskwell.submit(json_build_object('id', 't' || n, 'kind', 'job', 'queue', 'q', "
        "'payload', array_fill(0, ARRAY[300000]))) FROM generate_series(1, 2) n");
    cr_assert_eq(occurrences(output_of(taskwell("list"), 0), "Queued"), 2);
}

STORY(cli, filters_select_across_pages)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    sql(daemon->database,
        "SELECT taskwell.submit(json_build_object('id', 't' || n, 'text', 'x', 'delay', '1h', "
        "'labels', json_build_object('lot', CASE WHEN n <= 1050 THEN 'a&b' ELSE 'c' END))) "
        "FROM generate_series(1, 1060) n");
    cr_assert_eq(occurrences(output_of(taskwell("list"), 0), "Queued"), 50);
    cr_assert_eq(occurrences(output_of(taskwell("list", "--all", "--json", "--since", "1h"), 0), "\n"), 1060);
    assert_contains(output_of(taskwell("cancel", "--label", "lot:a&b"), 0), "1050 cancelled");
    cr_assert_eq(occurrences(output_of(taskwell("cancel", "--all", "--json", "--dry-run"), 0), "\n"), 10);
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 10);
    assert_contains(output_of(taskwell("retry", "--all"), 0), "No task matches");
    assert_exit(taskwell("retry", "--state", "cancelled", "--limit", "3"), 0);
    cr_assert_eq(rows_where(daemon->database, "id LIKE '%~retry'"), 3);
}

STORY(cli, an_outage_is_cleared_with_each_order_once)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = aimed_at(daemon_start("workers = 1\n%s", outage_settings(stub)));

    outage_happen(daemon, stub, 1, 1);
    assert_contains(output_of(taskwell("summary"), 0), "disconnected");
    assert_contains(output_of(taskwell("get", "o-1", "--wait"), 5), "http_503");

    assert_exit(taskwell("resolve", "query", "--to", "acme"), 0);
    eventually(count_at(get(daemon, "/tasks?needs_person=true&reason=absent"), "/tasks") == 1);
    assert_contains(output_of(taskwell("resolve", "resend", "--reason", "absent"), 1), "could order twice");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 2);

    assert_exit(taskwell("resolve", "resend", "--reason", "absent", "--force", "--note", "they said so"), 0);
    outage_assert_cleared(daemon, stub, 2);
    assert_contains(output_of(taskwell("get", "o-1", "o-2"), 0), "force: true, note: they said so");
}

STORY(cli, a_resend_that_may_have_taken_effect_is_not_asked_for_again)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = aimed_at(daemon_start_on(database, "workers = 1\n%s", outage_settings(stub)));

    outage_happen(daemon, stub, 0, 1);
    proxy_arm(proxy, CUT_AFTER_COMMIT, "only-once");
    assert_contains(complaint_of(taskwell("resolve", "resend", "o-1", "--force", "--note", "only-once"), 3),
                    "may have taken effect");
    outage_assert_cleared(daemon, stub, 1);
    cr_assert_eq(occurrences(get(daemon, "/tasks/o-1")->body, "only-once"), 1);
}

STORY(cli, escapes_stay_text_in_the_client_and_the_log)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = aimed_at(daemon_start("workers = 1\n[supplier.acme]\nurl = %s\n", mock->url));
    const char *id = "<b>%s</b>", *words = "\033]0;title\a\033[2J\xc2\x9b\r\nlevel=error";

    mock_reply(mock, 422, words);
    const struct outcome outcomes[] = {
        taskwell("submit", words, "--id", id, "--kind", "fail", "--label", text("k:%s", words), "--wait"),
        taskwell("list"),
        taskwell("list", "--json"),
        taskwell("retry", "--all", "--dry-run"),
        taskwell("get", words),
        taskwell("submit", "x", "--to", words, "--order-id", "1"),
        taskwell("submit", "--to", "acme", "--order-id", "1", "--payload", "{}", "--wait"),
    };

    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        const char *shown = text("%s%s", outcomes[i].out, outcomes[i].err);
        cr_assert(strpbrk(shown, "\033\a\r\x9b") == NULL && !contains(shown, "\nlevel"), "%zu: %s", i, shown);
    }
    assert_contains(outcomes[1].out, id);
    assert_contains(outcomes[1].out, "[2J");
    assert_at(reply_of(outcomes[2].out), "/text", words);
    assert_contains(outcomes[6].out, "[2J");
    eventually(logged(daemon, "TASK_FINAL") == 2 && logged(daemon, "TASK_FINAL", id) == 1);
    cr_assert_null(strpbrk(daemon_log(daemon), "\033\a\r\x9b"));
}

STORY(cli, a_timeline_marks_the_attempts_that_are_not_kept)
{
    struct mock *daemon = mock_start();

    mock_reply(daemon, 200,
               "{'id': 'a', 'state': 'Unknown', 'delivery': {'attempts': [{'number': 1, 'action': 'send', "
               "'reason': 'disconnected'}, {'number': 37, 'action': 'query'}]}}");
    const char *shown = squeezed(output_of(taskwell("get", "a", "--url", daemon->url), 0));
    assert_contains(shown, "1 send disconnected: The connection broke");
    assert_contains(shown, "\n... 35 attempts are not kept\n37 query");
}

STORY(cli, https_needs_a_trusted_certificate_and_a_token)
{
    const char *cert = scratch("cert.pem"), *key = scratch("key.pem");

    assert_exit(
        run_program(ARGS("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                         "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key),
                    NULL),
        0);
    struct daemon *daemon = daemon_prepare(
        database_new(), "workers = 1\ntls_cert = %s\ntls_key = %s\n[tenant.shop]\ntoken = file:%s\n", cert,
        key, scratch_file("token", "a-token-of-the-shop"));
    pid_t master = process_start(ARGS(built("taskwell"), "start", "--foreground", "--config", daemon->config),
                                 daemon->output_file);

    setenv("TASK_URL", text("https://127.0.0.1:%d/", daemon->port), 1);
    eventually(contains(taskwell("list", "--ca-file", cert).err, "TASK_TOKEN"));
    setenv("TASK_TOKEN", "a-token-of-the-shop", 1);
    assert_contains(complaint_of(taskwell("list"), 3), "--ca-file");
    assert_exit(taskwell("submit", "hello", "--wait", "--ca-file", cert), 0);
    kill(master, SIGTERM);
    cr_assert_eq(process_wait(master), 0);
}

STORY(cli, completion_offers_what_help_lists)
{
    const char *script =
        "source scripts/package/taskwell.bash\n"
        "offer() { COMP_WORDS=(\"$0\" \"$@\"); COMP_CWORD=$#\n"
        "  _taskwell \"$0\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[*]}\"; }\n"
        "offer re; offer resolve --fo; offer resolve q; offer list --state u; offer start --max-a\n"
        "offer endpoint r; offer schedule put --cr";

    cr_assert_str_eq(
        output_of(run_program(ARGS("bash", "-c", script, built("taskwell")), NULL), 0),
        "reload resolve retry resume\n--force\nquery\nunknown\n--max-active\nreplay rotate resume\n--cron\n");
}
