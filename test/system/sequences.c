/* `sequence` and `deadline`. */
#include "test/support/flows.h"

STORY(sequences, tasks_run_one_at_a_time_in_order_whatever_their_priority_or_delay)
{
    struct daemon *daemon = daemon_start("workers = 2");

    accept_task(daemon, "{'id': 'z', " ENDLESS ", 'sequence': 's'}");
    post(daemon, "/batch",
         "[{'id': 'y', " FAILS ", 'sequence': 's', 'delay': '300ms'},"
         " {'id': 'gone', " SUCCEEDS ", 'sequence': 's'},"
         " {'id': 'x', " SUCCEEDS ", 'sequence': 's', 'priority': 100}]");
    submit_by_sql(daemon->database, "{'id': 'w', " SUCCEEDS ", 'sequence': 's'}");
    accept_task(daemon, "{'id': 'other', " SUCCEEDS ", 'sequence': 't'}");
    await_state(daemon, "other", "Succeeded");
    assert_blocked(daemon, "y", "['z']");
    assert_at(cancel(daemon, "gone"), "/state", "Cancelled");
    await_reviews(daemon->database);
    assert_blocked(daemon, "x", "['y']");
    assert_at(retry_task(daemon, "gone"), "/waiting_for", "[\"w\"]");

    struct reply *held = get(daemon, "/sequences");
    cr_assert_eq(count_at(held, "/sequences"), 1);
    assert_at(held, "/sequences/0/first", "z");
    assert_at(held, "/sequences/0/blocked", "4");

    cancel(daemon, "z");
    await_state(daemon, "gone~retry", "Succeeded");
    assert_sql(daemon->database, "z y x w gone~retry|t",
               "SELECT string_agg(id, ' ' ORDER BY started_at), every(started_at >= before) FROM ("
               " SELECT *, lag(finished_at) OVER (ORDER BY started_at) AS before FROM taskwell.task"
               "  WHERE sequence = 's' AND started_at IS NOT NULL) t");
    await_no_leftovers(daemon->database);
}

STORY(sequences, doubt_holds_back_the_sequence_and_both_kinds_of_dependent)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = %s/orders\n" ONE_ROUND, stub->url);

    stub_fault(stub, "drop_after_commit", 1);
    post(daemon, "/batch",
         "[{'id': 'o', " ORDER_FOR("acme") ", 'sequence': 's'}, {'id': 'next', " SUCCEEDS
                                           ", 'sequence': 's'},"
                                           " {'id': 'mail', " SUCCEEDS
                                           ", 'after': ['o']}, {'id': 'undo', " SUCCEEDS
                                           ", 'after': {'o': 'failed'}}]");
    await_person(daemon, "o");
    assert_at(cancel(daemon, "o"), "/state", "Unknown");
    await_reviews(daemon->database);
    cr_assert_eq(rows_where(daemon->database, "reason = 'blocked'"), 3);
    assert_status(resolve(daemon, "o", "{'action': 'confirm'}"), 200);
    await_state(daemon, "next", "Succeeded");
    await_state(daemon, "mail", "Succeeded");
    await_skipped(daemon, "undo");
}

STORY(sequences, a_task_that_waits_for_a_parent_keeps_its_place)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "gate");
    accept_task(daemon, "{'id': 'a', " ENDLESS ", 'sequence': 's', 'after': {'gate': 'finished'}}");
    accept_task(daemon, "{'id': 'b', " SUCCEEDS ", 'sequence': 's', 'after': ['gate']}");
    assert_at(submit(daemon, "{'id': 'c', " SUCCEEDS ", 'sequence': 's'}"), "/waiting_for", "[\"b\"]");
    cancel(daemon, "gate");
    await_skipped(daemon, "b");
    await_state(daemon, "a", "Running");
    assert_blocked(daemon, "c", "['a']");
    cancel(daemon, "a");
    await_state(daemon, "c", "Succeeded");
}

STORY(sequences, tenants_do_not_share_one)
{
    struct daemon *daemon = daemon_start("workers = 1");

    sql(daemon->database, "SELECT taskwell.submit('%s', 'other')",
        quoted("{'id': 'a', " SUCCEEDS ", 'sequence': 's', 'delay': '1h'}"));
    accept_task(daemon, "{'id': 'b', " SUCCEEDS ", 'sequence': 's'}");
    await_state(daemon, "b", "Succeeded");
}

STORY(deadlines, a_queued_task_expires_though_it_is_paused_blocked_or_scheduled)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\n%s[supplier.hook]\ncontract = webhook\nurl = %s/webhook",
                     stub->supplier, stub->url);

    assert_status(post(daemon, "/suppliers/acme/pause", ""), 200);
    occupy_slot(daemon, "gate");
    accept_task(daemon, "{'id': 'running', " ENDLESS ", 'deadline': '1s'}");
    accept_task(daemon, "{'id': 'paused', " ORDER_FOR("acme") ", 'deadline': '1s', 'notify': 'hook'}");
    accept_task(daemon, "{'id': 'blocked', " SUCCEEDS ", 'after': ['gate'], 'sequence': 's', 'deadline': 1}");
    accept_task(daemon, "{'id': 'next', " SUCCEEDS ", 'sequence': 's', 'deadline': '1h'}");
    accept_task(daemon,
                "{'id': 'past', 'kind': 'deliver', 'to': 'hook', 'deadline': '2020-01-01T00:00:00Z'}");
    submit_by_sql(daemon->database, "{'id': 'later', " SUCCEEDS ", 'delay': '1h', 'deadline': '1s'}");
    submit_by_sql(daemon->database, "{'id': 'unset', " SUCCEEDS ", 'deadline': '1970-01-01T00:00:00Z'}");
    await_expired(daemon, "unset");
    await_expired(daemon, "past");
    await_expired(daemon, "later");
    await_expired(daemon, "blocked");
    assert_at(await_expired(daemon, "paused"), "/delivery/outcome", "NOT_DELIVERED");
    await_state(daemon, "next", "Succeeded");
    await_state(daemon, "paused~notify", "Succeeded");
    cr_assert_eq(stub_count(stub, "POST", "/"), 1);
    cr_assert_str_eq(state_of(daemon, "running"), "Running");
    assert_sql(daemon->database, "t",
               "SELECT every(finished_at >= deadline) FROM taskwell.task WHERE error_code = 'expired'");
    eventually(finals_of(daemon, "blocked") == 1);

    assert_problem(retry_task(daemon, "past"), 409, "not_retryable");
    assert_status(retry_task(daemon, "later"), 202);
    await_state(daemon, "later~retry", "Succeeded");
}

STORY(deadlines, a_task_that_waits_for_its_next_round_expires)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_with_stub(stub, "max_sends = 1\nretry_schedule = 1h");

    stub_fault(stub, "throttle", EVERY_TIME);
    accept_task(daemon, "{'id': 'o', " ORDER_FOR("acme") ", 'deadline': '1s'}");
    await_expired(daemon, "o");
    cr_assert_leq(stub_count(stub, "POST", "/orders"), 1);
    await_no_leftovers(daemon->database);
}

STORY(deadlines, an_order_in_doubt_is_still_asked_about_but_not_sent_again)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, "key_retention = forever\n" UNHURRIED FEW_ROUNDS);

    stub_fault_with(stub, "slow", 1, "'status': 500");
    accept_task(daemon, "{'id': 'o', " ORDER_FOR("acme") ", 'deadline': '2s'}");
    eventually(stub_held(stub) == 1);
    stub_fault(stub, "query_down", EVERY_TIME);
    eventually(sql_number(daemon->database, "SELECT count(*) FROM taskwell.task WHERE deadline < now()") ==
               1);
    stub_release(stub);
    await_person(daemon, "o");
    cr_assert_gt(stub_count(stub, "GET", "/orders"), 0);
    assert_problem(resolve(daemon, "o", "{'action': 'resend', 'force': true}"), 409, "not_possible");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);
}
