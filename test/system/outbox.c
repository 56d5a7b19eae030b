/* taskwell.submit() queues a task inside the caller's own transaction. */
#include "test/support/support.h"

/* Returns the SQLSTATE. */
static const char *sql_submit(struct database *session, const char *draft)
{
    return sql_error(session, "SELECT taskwell.submit($draft$%s$draft$)", quoted(draft));
}

STORY(outbox, the_task_runs_only_if_the_transaction_commits)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *shop = database_session(daemon->database);

    sql(shop, "BEGIN");
    cr_assert_str_empty(sql_submit(shop, "{'id': 'undone', 'text': 'x'}"));
    sql(shop, "ROLLBACK; BEGIN");
    cr_assert_str_empty(sql_submit(shop, "{'id': 'kept', 'text': 'x'}"));
    assert_problem(get(daemon, "/tasks/kept"), 404, "not_found");
    sql(shop, "COMMIT");

    assert_at(await_state(daemon, "kept", "Succeeded"), "/result", "completed:kept");
    assert_sql(shop, "kept", "SELECT id FROM taskwell.tasks");
    cr_assert_eq(finals_of(daemon, "undone"), 0);
}

STORY(outbox, an_id_held_by_an_open_transaction_stalls_only_its_own_submit)
{
    struct daemon *daemon = daemon_start("workers = 1\ndb_timeout = 30s");
    struct database *shop = database_session(daemon->database);

    sql(shop, "BEGIN");
    sql_submit(shop, "{'id': 'held', 'text': 'x'}");
    daemon_freeze(daemon); /* so that both share a batch */
    int rival = submit_begin(daemon, "{'id': 'held', 'text': 'x'}");
    int neighbour = submit_begin(daemon, "{'id': 'neighbour', 'text': 'x'}");
    daemon_thaw(daemon);

    assert_status(http_finish(neighbour), 202);
    eventually(lock_waiters(daemon->database, "taskwell patient") == 1);
    accept_task(daemon, "{'id': 'later', 'text': 'x'}");
    await_state(daemon, "later", "Succeeded");
    cr_assert_not(socket_is_readable(rival, 0));

    sql(shop, "COMMIT");
    assert_status(http_finish(rival), 200);
    await_state(daemon, "held", "Succeeded");
}

STORY(outbox, ids_follow_the_same_rules_as_over_http)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *shop = daemon->database;
    const char *bad_ids[] = { "''",
                              "' '",
                              "'\\u00a0'",
                              "'a~b'",
                              "'.'",
                              "'..'",
                              "'a\\n'",
                              "'a\\u0085'",
                              "7",
                              "null",
                              text("'%s'", repeated("é", 101)) };

    for (size_t i = 0; i < COUNT_OF(bad_ids); i++)
        cr_assert_str_not_empty(sql_submit(shop, text("{'id': %s, 'text': 'x'}", bad_ids[i])), "%s",
                                bad_ids[i]);
    cr_assert_eq(rows_where(shop, "true"), 0);

    accept_task(daemon, "{'id': 'by-http', 'text': 'x'}");
    cr_assert_str_empty(sql_submit(shop, "{'text':'x','id':'by-http'}"));
    cr_assert_str_eq(sql_submit(shop, "{'id': 'by-http', 'text': 'other'}"), "23505");
    cr_assert_str_empty(sql_submit(shop, "{'id': 'by-sql', 'text': 'x'}"));
    assert_status(submit(daemon, "{'text':'x','id':'by-sql'}"), 200);
    assert_problem(submit(daemon, "{'id': 'by-sql', 'text': 'other'}"), 409, "id_conflict");
}

STORY(outbox, a_draft_that_is_found_bad_later_fails_clearly)
{
    const char *drafts[] = { "'text': ' '", "'text': 'x', 'txet': 'y'",
                             "'kind': 'wait', 'text': 'x', 'for': 'ever'", "'kind': 'unheard-of'",
                             "'kind': 'deliver'" };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(drafts); i++)
        cr_assert_str_empty(sql_submit(daemon->database, text("{'id': 't%zu', %s}", i, drafts[i])));
    for (size_t i = 0; i < COUNT_OF(drafts); i++)
        assert_at(await_state(daemon, text("t%zu", i), "Failed"), "/error/code", "invalid_task");
}

STORY(outbox, schedule_labels_and_payload_bytes_are_kept)
{
    const char *payload = quoted("{'order_id':'o', 'z': 1.10, 'a': '\\u0000'}");
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\n%s", stub->supplier);

    cr_assert_str_empty(
        sql_submit(daemon->database, text("{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o',"
                                          " 'delay': '300ms', 'labels': {'k': 'v'}, 'payload': %s}",
                                          payload)));
    await_state(daemon, "a", "Succeeded");
    assert_at(stub_requests(stub), "/requests/0/body", payload);
    assert_at(get(daemon, "/tasks?label=k:v&order_id=o&to=acme"), "/tasks/0/id", "a");
    assert_sql(daemon->database, "t", "SELECT started_at >= created_at + '300ms' FROM taskwell.task");
}

STORY(outbox, a_role_needs_its_grants_and_gets_no_more)
{
    const char *denied = "42501", *draft = "{'id': 'a', 'text': 'x'}";
    struct database *owner = database_new(), *shop = database_session(owner);
    const char *role = text("shop_%s", owner->name);

    sql(owner, "CREATE ROLE %s; GRANT USAGE ON SCHEMA taskwell TO %s", role, role);
    sql(shop, "SET ROLE %s", role);
    cr_assert_str_eq(sql_submit(shop, draft), denied);
    cr_assert_str_eq(sql_error(shop, "TABLE taskwell.tasks"), denied);

    sql(owner, "GRANT EXECUTE ON FUNCTION taskwell.submit TO %s; GRANT SELECT ON taskwell.tasks TO %s", role,
        role);
    cr_assert_str_empty(sql_submit(shop, draft));
    assert_sql(shop, "default|a|Queued|", "SELECT tenant, id, state, result FROM taskwell.tasks");
    cr_assert_str_eq(sql_error(shop, "TABLE taskwell.task"), denied);
    cr_assert_str_eq(sql_error(shop, "DELETE FROM taskwell.tasks"), "55000"); /* it cannot be written */
    cr_assert_str_eq(sql_error(shop, "TABLE taskwell.standing"), denied);
    assert_sql(shop, "submit",
               "SELECT proname FROM pg_proc WHERE pronamespace = 'taskwell'::regnamespace"
               " AND prosecdef AND has_function_privilege(oid, 'EXECUTE')");
}
