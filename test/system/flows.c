/* `after` and `fill`, one rule at a time. */
#include "test/support/flows.h"
#include "test/support/dump.h"

#define FORCE "{'force': true}"

STORY(flows, a_task_waits_until_all_its_conditions_hold)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "a");
    occupy_slot(daemon, "b");
    accept_task(daemon, "{'id': 'good', " SUCCEEDS "}");
    await_state(daemon, "good", "Succeeded");

    struct reply *task = submit(daemon, "{'id': 'c', " SUCCEEDS
                                        ", 'after': {'a': 'failed', 'b': 'finished', 'good': 'succeeded'}}");
    assert_status(task, 202);
    assert_at(task, "/state", "Queued");
    assert_at(task, "/waiting_for", "[\"a\",\"b\"]");
    assert_at(task, "/next_run_at", ABSENT);
    assert_sql(daemon->database, "Queued|blocked", "SELECT state, reason FROM taskwell.tasks WHERE id = 'c'");
    assert_contains(get(daemon, "/summary")->body, quoted("'state':'Queued','reason':'blocked','count':1"));

    cancel(daemon, "a");
    assert_blocked(daemon, "c", "['b']");
    cancel(daemon, "b");
    task = await_state(daemon, "c", "Succeeded");
    assert_at(task, "/after/a", "failed");
    assert_at(task, "/waiting_for", ABSENT);
    await_no_leftovers(daemon->database);
}

STORY(flows, what_can_never_run_is_skipped_all_the_way_down_and_notifies)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("[supplier.hook]\ncontract = webhook\nurl = %s/webhook", stub->url);

    occupy_slot(daemon, "never");
    occupy_slot(daemon, "a");
    assert_status(post(daemon, "/batch?atomic=true",
                       "[{'id': 'b', " SUCCEEDS ", 'after': ['a', 'never']},"
                       " {'id': 'c', " SUCCEEDS ", 'after': ['b'], 'notify': 'hook'},"
                       " {'id': 'undo', " SUCCEEDS ", 'after': {'c': 'failed'}},"
                       " {'id': 'undo-undo', " SUCCEEDS ", 'after': {'undo': 'failed'}}]"),
                  200);
    cancel(daemon, "a");
    assert_at(await_skipped(daemon, "b"), "/error/message", "task \"a\" was cancelled");
    assert_at(await_skipped(daemon, "c"), "/error/message", "task \"b\" was cancelled");
    assert_at(await_skipped(daemon, "undo-undo"), "/error/message", "task \"undo\" succeeded");
    await_state(daemon, "c~notify", "Succeeded");
    assert_contains(at(stub_requests(stub), "/requests/0/body"), "skipped");
    eventually(finals_of(daemon, "b") == 1 && finals_of(daemon, "c") == 1);
    cr_assert_eq(starts_of(daemon->database, "c"), 0);

    struct reply *flow = get(daemon, "/tasks/undo/flow");
    cr_assert_eq(count_at(flow, "/tasks"), 6);
    assert_at(flow, "/complete", "true");
    assert_at(flow, "/tasks/0/state", "Running");
    assert_at(flow, "/tasks/2/after/never", "succeeded");
    assert_problem(get(daemon, "/tasks/nothing/flow"), 404, "not_found");
}

STORY(flows, a_bad_draft_is_refused_by_name)
{
    static const char *const cases[][2] = {
        { "'after': ['nobody']", "\"nobody\", which does not exist" },
        { "'after': ['x']", "the task itself" },
        { "'after': 'a'", "must be a list" },
        { "'after': [1]", "no task's id" },
        { "'after': ['a', 'a']", "repeated" },
        { "'after': {'a': 'done'}", "needs the condition" },
        { "'after': ['a'], 'fill': {'/nothing': 'a'}", "exactly one value" },
        { "'after': ['a'], 'fill': {'p': 'a'}", "no JSON pointer" },
        { "'after': ['a'], 'fill': {'/p': 'a', '/p/q': 'a'}", "overlaps" },
        { "'after': {'a': 'finished'}, 'fill': {'/p': 'a'}", "as \"succeeded\"" },
        { "'fill': {'/p': 'a'}", "as \"succeeded\"" },
        { "'sequence': ''", "blank" },
        { "'sequence': 7", "must be a string" },
        { "'deadline': 'soon'", "RFC 3339" },
    };
    struct daemon *daemon = daemon_with_stub(stub_start(), "");

    accept_task(daemon, "{'id': 'a', " SUCCEEDS "}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply *reply = submit(daemon,
                                     "{'id': 'x', 'kind': 'deliver', 'to': 'acme', 'order_id': 'x',"
                                     " 'payload': {'p': {'q': 1}}, %s}",
                                     cases[i][0]);
        assert_problem(reply, 400, "invalid_task");
        assert_contains(at(reply, "/detail"), cases[i][1]);
    }
    assert_problem(submit(daemon, "{'id': 'x', " SUCCEEDS ", 'sequence': '%s'}", repeated("s", 201)), 400,
                   "invalid_task");
    cr_assert_str_eq(submit_error(daemon->database, "{'id': 'x', " SUCCEEDS ", 'after': ['nobody']}"),
                     "23503");
    cr_assert_str_eq(submit_error(daemon->database, "{'id': 'x', " SUCCEEDS ", 'after': {'a': 'done'}}"),
                     "22023");
    cr_assert_str_eq(submit_error(daemon->database, "{'id': 'x', " SUCCEEDS ", 'after': 'a'}"), "22023");
    cr_assert_str_eq(sql_error(daemon->database, "SELECT taskwell.submit('%s', 'other')",
                               quoted("{'id': 'x', " SUCCEEDS ", 'after': ['a']}")),
                     "23503");
    cr_assert_eq(rows_where(daemon->database, "id = 'x'"), 0);

    accept_task(daemon, "{'id': 'empty', " SUCCEEDS ", 'after': []}");
    submit_by_sql(daemon->database, "{'id': 'empty-sql', " SUCCEEDS ", 'after': {}}");
    await_state(daemon, "empty", "Succeeded");
    await_state(daemon, "empty-sql", "Succeeded");
}

STORY(flows, in_a_batch_a_task_may_follow_only_those_before_it)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *reply =
        post(daemon, "/batch",
             "[{'id': 'early', " SUCCEEDS ", 'after': ['z']}, {'id': 'z', " SUCCEEDS "},"
             " {'id': 'a', " SUCCEEDS ", 'after': ['z']}, {'id': 'b', " SUCCEEDS ", 'after': ['early']},"
             " {'id': 'bad', 'kind': 'nonsense'}, {'id': 'c', " SUCCEEDS ", 'after': ['bad', 'a']}]");
    static const char *const statuses[] = { "400", "202", "202", "400", "400", "400" };

    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        assert_at(reply, text("/results/%zu/status", i), statuses[i]);
    await_state(daemon, "a", "Succeeded");
    cr_assert_eq(rows_where(daemon->database, "true"), 2);
}

STORY(flows, an_atomic_batch_stores_all_or_none)
{
    static const struct {
        const char *second, *code;
        int status;
    } cases[] = {
        { "{'id': 'b'}", "invalid_task", 400 },
        { "{'id': 'b', " SUCCEEDS ", 'after': ['nobody']}", "invalid_task", 400 },
        { "{'id': 'taken', 'text': 'other'}", "id_conflict", 409 },
        { "{'id': 'a', 'text': 'other'}", "id_conflict", 409 },
    };
    struct daemon *daemon = daemon_start("workers = 1\nmax_queued = 5");

    accept_task(daemon, "{'id': 'taken', " SUCCEEDS "}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply *reply =
            post(daemon, "/batch?atomic=true", text("[{'id': 'a', " SUCCEEDS "}, %s]", cases[i].second));

        assert_problem(reply, cases[i].status, cases[i].code);
        assert_at(reply, "/id", at(reply, "/results/1/id"));
        assert_at(reply, "/results/0/code", "batch_refused");
        assert_at(reply, "/results/1/code", cases[i].code);
    }
    assert_problem(post(daemon, "/batch?atomic=true", repeated("{'id': 'a', " SUCCEEDS "}\n", 6)), 503,
                   "queue_full");
    cr_assert_eq(rows_where(daemon->database, "true"), 1);

    for (int round = 0; round < 2; round++) {
        struct reply *reply =
            post(daemon, "/batch?atomic=true",
                 "[{'id': 'taken', " SUCCEEDS "}, {'id': 'a', " SUCCEEDS ", 'after': ['taken']}]");

        assert_status(reply, 200);
        assert_at(reply, "/results/0/status", "200");
        assert_at(reply, "/results/1/status", round == 0 ? "202" : "200");
    }
    await_state(daemon, "a", "Succeeded");
}

STORY(flows, fill_changes_only_its_places_and_not_the_key)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%skey_retention = forever\n" QUICK_ROUNDS
                                         "[supplier.hook]\ncontract = webhook\nurl = %s/webhook",
                                         stub->supplier, stub->url);

    accept_task(daemon, "{'id': 'q\\\\', " SUCCEEDS "}");
    stub_fault(stub, "unavailable", 1);

    struct reply *accepted =
        submit(daemon, "{'id': 'o', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o', 'after': ['q\\\\'],"
                       " 'fill': {'/z/1': 'q\\\\', '/a~1b': 'q\\\\'}, 'payload': {'order_id': 'o', 'a/b' : "
                       "null, 'n': 1.10, 'z': [0, {}]}}");
    struct reply *task = await_confirmed(daemon, stub, "o"), *requests = stub_requests(stub);
    assert_at(task, "/delivery/key", at(accepted, "/delivery/key"));
    assert_at(task, "/payload/z/1", "{}");
    assert_attempts(task, "send:http_503 query:absent send");
    for (int i = 0; i <= 2; i += 2)
        assert_at(
            requests, text("/requests/%d/body", i),
            quoted("{'order_id': 'o', 'a/b' : 'completed:q\\\\', 'n': 1.10, 'z': [0, 'completed:q\\\\']}"));

    accept_task(daemon, "{'id': 'mute', 'kind': 'deliver', 'to': 'hook'}");
    submit_by_sql(daemon->database,
                  "{'id': 'o2', " ORDER_FOR("acme") ", 'after': ['mute'], 'fill': {'/order_id': 'mute'}}");
    task = await_state(daemon, "o2", "Failed");
    assert_at(task, "/error/code", "invalid_task");
    assert_contains(at(task, "/error/message"), "\"mute\" has no result");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 2);
}

STORY(flows, a_retry_is_refused_if_it_was_compensated_or_could_not_run)
{
    struct daemon *daemon = daemon_start("workers = 1");

    post(daemon, "/batch",
         "[{'id': 'a', " FAILS "}, {'id': 'next', " SUCCEEDS ", 'after': ['a']},"
         " {'id': 'undo', " SUCCEEDS ", 'after': {'a': 'failed'}}]");
    await_skipped(daemon, "next");
    await_state(daemon, "undo", "Succeeded");
    assert_problem(retry_task(daemon, "next"), 409, "not_retryable");
    assert_problem(retry_task(daemon, "a"), 409, "unsafe");
    assert_status(post(daemon, "/tasks/a/retry", FORCE), 202);
    assert_status(retry_task(daemon, "a"), 200);
    await_state(daemon, "a~retry", "Failed");
    assert_problem(retry_task(daemon, "a~retry"), 409, "unsafe");
}

STORY(flows, an_id_stands_for_its_latest_retry)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "a");
    accept_task(daemon, "{'id': 'next', " SUCCEEDS ", 'after': ['a']}");
    cancel(daemon, "a");
    await_skipped(daemon, "next");
    assert_status(retry_task(daemon, "a"), 202);
    assert_at(retry_task(daemon, "next"), "/waiting_for", "[\"a~retry\"]");
    submit_by_sql(daemon->database, "{'id': 'undo', " SUCCEEDS ", 'after': {'a': 'failed'}}");
    await_reviews(daemon->database);
    assert_blocked(daemon, "undo", "['a~retry']");
    cancel(daemon, "a~retry");
    await_state(daemon, "undo", "Succeeded");
    await_skipped(daemon, "next~retry");
}

STORY(flows, a_compensation_that_has_not_begun_waits_for_a_forced_retry)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "a");
    occupy_slot(daemon, "gate");
    accept_task(daemon, "{'id': 'undo', " SUCCEEDS ", 'after': {'a': 'failed', 'gate': 'finished'}}");
    cancel(daemon, "a");
    assert_status(post(daemon, "/tasks/a/retry", FORCE), 202);
    cancel(daemon, "gate");
    await_reviews(daemon->database);
    assert_blocked(daemon, "undo", "['a~retry']");
    cancel(daemon, "a~retry");
    await_state(daemon, "undo", "Succeeded");
}

STORY(flows, retention_keeps_what_a_flow_still_needs)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "gate");
    post(daemon, "/batch",
         "[{'id': 'a', " SUCCEEDS "}, {'id': 'b', " FAILS "}, {'id': 'unnamed', " SUCCEEDS "},"
         " {'id': 'undo', " SUCCEEDS ", 'after': {'b': 'failed'}},"
         " {'id': 'last', " SUCCEEDS ", 'after': {'a': 'succeeded', 'b': 'finished', 'gate': 'finished'}}]");
    await_state(daemon, "undo", "Succeeded");
    eventually(is_pruned(daemon->database, "id = 'unnamed'"));
    cr_assert_eq(rows_where(daemon->database, "id IN ('a', 'b', 'undo')"), 3);
    assert_problem(retry_task(daemon, "b"), 409, "unsafe");

    cancel(daemon, "gate");
    eventually(is_pruned(daemon->database, "true"));
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.dependency");
}

STORY(flows, long_chains_and_wide_fans_end_in_shares)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct database *database = daemon->database;

    occupy_slot(daemon, "link0");
    sql(database, "SELECT taskwell.submit(json_build_object('id', 'link' || n, 'text', 'x', 'after', "
                  "ARRAY['link' || n - 1])),"
                  "       taskwell.submit(json_build_object('id', 'leaf' || n, 'text', 'x', 'after', "
                  "'{\"link0\": \"failed\"}'::json))"
                  "  FROM generate_series(1, 1100) n");
    await_reviews(database);
    cancel(daemon, "link0");
    eventually(rows_where(database, "error_code = 'skipped'") == 1100 &&
               rows_where(database, "state = 'Succeeded'") == 1100);
    cr_assert_geq(
        sql_number(database,
                   "SELECT count(DISTINCT finished_at) FROM taskwell.tasks WHERE error_code = 'skipped'"),
        3);
    assert_at(get(daemon, "/tasks/link0/flow"), "/complete", "false");
    await_no_leftovers(database);
}

STORY(flows, a_restore_lets_no_blocked_order_go_and_skips_none_that_may_exist)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, "key_retention = forever\n" FEW_ROUNDS);

    accept_task(daemon, "{'id': 'gate', " SUCCEEDS ", 'delay': '1h'}");
    accept_task(daemon, "{'id': 'o', " ORDER_FOR("acme") ", 'after': {'gate': 'failed'}}");
    accept_task(daemon,
                "{'id': 'never', 'kind': 'deliver', 'to': 'acme', 'order_id': 'n', 'after': ['gate']}");
    const char *dump = dump_take(daemon->database);
    cancel(daemon, "gate");
    await_state(daemon, "o", "Succeeded");
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    daemon_launch(daemon);

    await_state(daemon, "never", "Unknown");
    assert_status(resolve(daemon, "never", "{'action': 'query'}"), 200);
    assert_blocked(daemon, "never", "['gate']");
    assert_blocked(daemon, "o", "['gate']");
    cr_assert_eq(stub_count(stub, "GET", "/orders"), 0);

    cancel(daemon, "gate");
    await_confirmed(daemon, stub, "o");
    assert_at(await_rest(daemon, "never"), "/cancel_requested", "true");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);
}

STORY(flows, a_forced_retry_calls_back_the_compensations_that_have_not_begun)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "a");
    accept_task(daemon, "{'id': 'ahead', " ENDLESS ", 'sequence': 's'}");
    accept_task(daemon, "{'id': 'in-line', " SUCCEEDS ", 'after': {'a': 'failed'}, 'sequence': 's'}");
    accept_task(daemon,
                "{'id': 'delayed', " SUCCEEDS ", 'after': {'a': 'failed'}, 'sequence': 't', 'delay': '1h'}");
    cancel(daemon, "a");
    assert_at(get(daemon, "/tasks/delayed"), "/reason", ABSENT);
    assert_status(post(daemon, "/tasks/a/retry", FORCE), 202);
    cancel(daemon, "ahead");
    await_reviews(daemon->database);
    assert_blocked(daemon, "in-line", "['a~retry']");
    assert_blocked(daemon, "delayed", "['a~retry']");

    cancel(daemon, "a~retry");
    await_state(daemon, "in-line", "Succeeded");
    assert_at(get(daemon, "/tasks/delayed"), "/reason", ABSENT);
    cancel(daemon, "delayed");
    await_no_leftovers(daemon->database);
}

STORY(flows, a_failure_that_a_callback_contradicts_is_not_compensated)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *user = database_session(daemon->database);

    accept_task(daemon, "{'id': 'a', " FAILS "}");
    await_state(daemon, "a", "Failed");
    accept_task(daemon, "{'id': 'delayed', " SUCCEEDS ", 'after': {'a': 'failed'}, 'delay': '1h'}");
    sql(user, "BEGIN");
    submit_by_sql(user, "{'id': 'uncommitted', " SUCCEEDS ", 'after': {'a': 'failed'}}");
    assert_sql(daemon->database, "t",
               "SELECT taskwell.contradict(id, tenant, created_at, false) FROM taskwell.task WHERE id = 'a'");
    sql(user, "COMMIT");
    assert_contains(at(await_skipped(daemon, "delayed"), "/error/message"), "callback");
    await_skipped(daemon, "uncommitted");
}

STORY(flows, after_a_restore_no_order_that_may_exist_is_compensated)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, "key_retention = forever\n" FEW_ROUNDS);

    accept_task(daemon, "{'id': 'gate', " SUCCEEDS ", 'delay': '1h'}");
    accept_task(daemon, "{'id': 'charge', " SUCCEEDS ", 'after': {'gate': 'failed'}, 'deadline': '1h'}");
    accept_task(daemon, "{'id': 'o', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o', 'after': ['charge'], "
                        "'fill': {'/charge': 'charge'},"
                        " 'payload': {'order_id': 'o', 'charge': null}}");
    accept_task(daemon, "{'id': 'undo', " SUCCEEDS ", 'after': {'o': 'failed'}}");
    accept_task(daemon, "{'id': 'old', 'kind': 'deliver', 'to': 'acme', 'order_id': 'old', 'delay': '1h'}");
    cancel(daemon, "old");
    const char *dump = dump_take(daemon->database);
    cancel(daemon, "gate");
    await_state(daemon, "o", "Succeeded");
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    daemon_launch(daemon);

    await_state(daemon, "o", "Unknown");
    cancel(daemon, "charge"); /* so there is nothing to fill in */
    await_confirmed(daemon, stub, "o");
    await_skipped(daemon, "undo");
    accept_task(daemon, "{'id': 'undo-old', " SUCCEEDS ", 'after': {'old': 'failed'}}");
    assert_contains(at(await_skipped(daemon, "undo-old"), "/error/message"), "restore");
}

STORY(flows, a_draft_does_not_follow_a_stranger_that_has_its_parents_id)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', " FAILS "}");
    struct reply *reply =
        post(daemon, "/batch",
             "[{'id': 'a', " SUCCEEDS "}, {'id': 'undo', " SUCCEEDS ", 'after': {'a': 'failed'}},"
             " {'id': 'z', " SUCCEEDS ", 'after': ['nobody']}, {'id': 'z', " SUCCEEDS "}]");
    assert_at(reply, "/results/0/status", "409");
    assert_contains(at(reply, "/results/1/detail"), "\"a\", which was refused");
    assert_at(reply, "/results/3/status", "202");
}

STORY(flows, fill_takes_at_most_a_mebibyte_and_only_what_it_names)
{
    struct daemon *daemon = daemon_with_stub(stub_start(), "");

    post(daemon, "/batch",
         "[{'id': 'small', " SUCCEEDS "}, {'id': 'a', " SUCCEEDS "}, {'id': 'b', " SUCCEEDS "}]");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 3);
    sql(daemon->database, "UPDATE taskwell.task SET result = repeat('x', 600000) WHERE id <> 'small'");

    static const char *const cases[][3] = { { "small", "small", "Succeeded" },
                                            { "a", "b", "Failed" },
                                            { "a", "a", "Failed" } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        accept_task(daemon,
                    "{'id': 'o%zu', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o%zu', 'after': ['small', "
                    "'a', 'b'],"
                    " 'fill': {'/x': '%s', '/y': '%s'}, 'payload': {'order_id': 'o%zu', 'x': 0, 'y': 0}}",
                    i, i, cases[i][0], cases[i][1], i);
        cr_assert_eq(contains(await_state(daemon, text("o%zu", i), cases[i][2])->body, "more than 1 MiB"),
                     i > 0);
    }
}
