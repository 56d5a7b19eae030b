/* Transactions that overlap, pinned by open transactions and locks. */
#include "test/support/flows.h"

/* Ends a task as another host's commit would, in that session's open transaction. */
static void end_in(struct database *session, const char *id)
{
    sql(session, "SELECT taskwell.cancel(ARRAY[(0, '%s', 'default')::taskwell.key])", id);
}

static struct database *begin(const struct daemon *daemon, const char *isolation)
{
    struct database *session = database_session(daemon->database);

    sql(session, "BEGIN ISOLATION LEVEL %s; SELECT FROM taskwell.store", isolation);
    return session;
}

#define USUAL "READ COMMITTED"

STORY(flow_races, a_parent_ends_while_its_dependents_submit_is_uncommitted)
{
    static const char *const levels[] = { USUAL, "REPEATABLE READ", "SERIALIZABLE" };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        occupy_slot(daemon, text("before%zu", i));
        occupy_slot(daemon, text("during%zu", i));

        struct database *user = begin(daemon, levels[i]);
        assert_at(cancel(daemon, text("before%zu", i)), "/state", "Cancelled");
        submit_by_sql(
            user, "{'id': 'child%zu', " SUCCEEDS ", 'after': {'before%zu': 'failed', 'during%zu': 'failed'}}",
            i, i, i);
        assert_at(cancel(daemon, text("during%zu", i)), "/state", "Cancelled");
        sql(user, "COMMIT");
        await_state(daemon, text("child%zu", i), "Succeeded");
    }
}

STORY(flow_races, a_dependent_is_submitted_while_its_parents_end_is_uncommitted)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'parent', " SUCCEEDS ", 'delay': '1h'}");
    struct database *host = begin(daemon, USUAL);
    end_in(host, "parent");
    accept_task(daemon, "{'id': 'http', " SUCCEEDS ", 'after': {'parent': 'finished'}}");
    submit_by_sql(daemon->database, "{'id': 'sql', " SUCCEEDS ", 'after': {'parent': 'finished'}}");

    int64_t first = sql_number(daemon->database, "SELECT max(number) FROM taskwell.review");
    eventually(sql_number(daemon->database, "SELECT min(number) FROM taskwell.review") > first);
    sql(host, "COMMIT");
    await_state(daemon, "http", "Succeeded");
    await_state(daemon, "sql", "Succeeded");
}

STORY(flow_races, two_parents_end_at_once_on_two_hosts)
{
    struct daemon *one = daemon_start("workers = 1"), *other = daemon_start_on(one->database, "workers = 1");

    for (int order = 0; order < 2; order++) {
        accept_task(one, "{'id': 'a%d', " SUCCEEDS ", 'delay': '1h'}", order);
        accept_task(one, "{'id': 'b%d', " SUCCEEDS ", 'delay': '1h'}", order);
        accept_task(one, "{'id': 'c%d', " SUCCEEDS ", 'after': {'a%d': 'finished', 'b%d': 'finished'}}",
                    order, order, order);

        struct database *hosts[] = { begin(one, USUAL), begin(one, USUAL) };
        end_in(hosts[0], text("a%d", order));
        end_in(hosts[1], text("b%d", order));
        sql(hosts[order], "COMMIT");
        cr_assert_str_eq(state_of(other, text("c%d", order)), "Queued");
        sql(hosts[1 - order], "COMMIT");
        await_state(other, text("c%d", order), "Succeeded");
        cr_assert_eq(starts_of(one->database, text("c%d", order)), 1);
    }
}

STORY(flow_races, two_transactions_submit_to_sequences_and_commit_in_the_other_order)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct database *first = begin(daemon, USUAL), *second = begin(daemon, USUAL);

    submit_by_sql(first, "{'id': 'first-s', " SUCCEEDS ", 'sequence': 's'}");
    submit_by_sql(second, "{'id': 'second-t', " ENDLESS ", 'sequence': 't'}");
    submit_by_sql(second, "{'id': 'second-s', " ENDLESS ", 'sequence': 's'}");
    submit_by_sql(first, "{'id': 'first-t', " SUCCEEDS ", 'sequence': 't'}");
    sql(second, "COMMIT");
    await_state(daemon, "second-s", "Running");
    await_state(daemon, "second-t", "Running");
    assert_at(cancel(daemon, "second-t"), "/state", "Cancelled");
    sql(first, "COMMIT");
    await_state(daemon, "first-t", "Succeeded");
    await_reviews(daemon->database);
    assert_blocked(daemon, "first-s", "['second-s']");
    cancel(daemon, "second-s");
    await_state(daemon, "first-s", "Succeeded");
    await_no_leftovers(daemon->database);
}

STORY(flow_races, a_task_joins_a_sequence_while_the_end_of_its_last_is_uncommitted)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', " SUCCEEDS ", 'sequence': 's', 'delay': '1h'}");
    struct database *host = begin(daemon, USUAL);
    end_in(host, "a");
    assert_at(submit(daemon, "{'id': 'b', " SUCCEEDS ", 'sequence': 's'}"), "/waiting_for", "[\"a\"]");
    sql(host, "COMMIT");
    await_state(daemon, "b", "Succeeded");
}

STORY(flow_races, a_compensation_that_commits_after_a_retry_waits_for_it)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "a");
    cancel(daemon, "a");
    struct database *user = begin(daemon, USUAL);
    submit_by_sql(user, "{'id': 'undo', " SUCCEEDS ", 'after': {'a': 'failed'}}");
    assert_status(retry_task(daemon, "a"), 202);
    sql(user, "COMMIT");
    await_reviews(daemon->database);
    assert_blocked(daemon, "undo", "['a~retry']");
}

STORY(flow_races, a_compensation_does_not_wait_for_a_retry_that_waits_for_it)
{
    struct daemon *daemon = daemon_start("workers = 1");

    occupy_slot(daemon, "gate");
    accept_task(daemon, "{'id': 'a', " FAILS ", 'sequence': 's'}");
    accept_task(daemon, "{'id': 'undo', " SUCCEEDS
                        ", 'sequence': 's', 'after': {'a': 'failed', 'gate': 'finished'}}");
    await_state(daemon, "a", "Failed");
    assert_status(post(daemon, "/tasks/a/retry", "{'force': true}"), 202);
    cancel(daemon, "gate");
    assert_at(await_skipped(daemon, "undo"), "/error/message",
              "task \"a\" was retried, and the retry waits for this one");
    await_state(daemon, "a~retry", "Failed");
}

STORY(flow_races, retention_spares_a_task_that_an_open_transaction_names)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *user = begin(daemon, USUAL);

    occupy_slot(daemon, "parent");
    submit_by_sql(user, "{'id': 'child', " ENDLESS ", 'after': {'parent': 'finished'}}");
    cancel(daemon, "parent");
    accept_task(daemon, "{'id': 'younger', " SUCCEEDS "}");
    eventually(is_pruned(daemon->database, "id = 'younger'"));
    sql(user, "COMMIT");
    await_state(daemon, "child", "Running");
}

STORY(flow_races, a_batch_that_waits_for_the_users_ids_gives_way_before_a_deadlock_is_found)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *user = begin(daemon, USUAL);

    submit_by_sql(user, "{'id': 'b', " SUCCEEDS "}");
    int socket = http_begin(daemon, .path = "/batch",
                            .body = quoted("[{'id': 'a', " SUCCEEDS "}, {'id': 'b', " SUCCEEDS "}]"));

    /* PostgreSQL looks for a deadlock once, a second into a wait. After the batch's look, the user would be
     * its victim. */
    eventually(lock_waiters(daemon->database, "taskwell patient") == 1);
    throughout(1200 * MILLISECOND, !socket_is_readable(socket, 0));
    submit_by_sql(user, "{'id': 'a', " SUCCEEDS "}");
    sql(user, "COMMIT");
    assert_at(http_finish(socket), "/results/1/status", "200");
}
