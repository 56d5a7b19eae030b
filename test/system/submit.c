/* 202 means committed, and one id is one task. */
#include "test/support/support.h"

STORY(submit, blank_text_is_refused_and_stores_nothing)
{
    struct daemon *daemon = daemon_start("workers = 1");

    assert_problem(submit(daemon, "{'id': 'a', 'text': ''}"), 400, "invalid_task");
    assert_problem(submit(daemon, "{'id': 'a', 'text': ' \\t\\u00a0\\u3000'}"), 400, "invalid_task");
    assert_problem(get(daemon, "/tasks/a"), 404, "not_found");
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
    cr_assert_eq(active_slots(daemon), 0);
}

STORY(submit, each_kind_is_accepted_and_then_ends_in_its_own_way)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *accepted = http(daemon, .path = "/tasks", .headers = "X-Request-Id: r-1",
                                  .body = quoted("{'id': 'a', 'text': 'hello'}"));

    assert_status(accepted, 202);
    cr_assert_str_not_empty(row_state(daemon->database, "a"));
    assert_at(accepted, "/state", "Running");
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "completed:a");
    assert_sql(daemon->database, "default|Succeeded|completed:a",
               "SELECT tenant, state, result FROM taskwell.tasks");
    eventually(logged(daemon, "TASK_FINAL id=a state=Succeeded request_id=r-1") == 1);

    accept_task(daemon, "{'id': 'b', 'kind': 'fail', 'text': 'on purpose'}");
    assert_at(await_state(daemon, "b", "Failed"), "/error/code", "failed");
    assert_at(get(daemon, "/tasks/b"), "/error/message", "on purpose");

    accept_task(daemon, "{'id': 'c', 'kind': 'wait', 'text': 'a moment', 'for': '200ms'}");
    assert_at(await_state(daemon, "c", "Succeeded"), "/result", "completed:c");
    assert_sql(daemon->database, "t",
               "SELECT finished_at - created_at >= '190ms' FROM taskwell.task WHERE id = 'c'");
    eventually(active_slots(daemon) == 0);
}

STORY(submit, no_reply_leaves_before_the_commit)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\ndb_timeout = 30s");

    proxy_arm(proxy, HOLD_BEFORE_COMMIT, "held-task");
    int client = submit_begin(daemon, "{'id': 'held-task', 'text': 'hello'}");
    eventually(proxy_has_sprung(proxy));

    cr_assert_not(socket_is_readable(client, 100 * MILLISECOND));
    assert_problem(get(daemon, "/tasks/held-task"), 404, "not_found");
    cr_assert_eq(active_slots(daemon), 1, "the slot is taken before the insert");
    proxy_release(proxy);
    assert_status(http_finish(client), 202);
}

/* The insert succeeds and returns its row; only the commit fails. */
STORY(submit, a_commit_that_fails_is_not_accepted)
{
    struct daemon *daemon = daemon_start("workers = 1");

    sql(daemon->database,
        "CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE check_violation; END';"
        "CREATE CONSTRAINT TRIGGER veto AFTER INSERT ON taskwell.task INITIALLY DEFERRED"
        " FOR EACH ROW WHEN (new.id = 'doomed') EXECUTE FUNCTION veto()");
    daemon_freeze(daemon); /* so that all three share a batch */
    int before = submit_begin(daemon, "{'id': 'before', 'text': 'x'}");
    int doomed = submit_begin(daemon, "{'id': 'doomed', 'text': 'x'}");
    int later = submit_begin(daemon, "{'id': 'later', 'text': 'x'}");
    daemon_thaw(daemon);

    assert_problem(http_finish(doomed), 503, "store_unavailable");
    assert_status(http_finish(before), 202);
    assert_status(http_finish(later), 202);
    eventually(active_slots(daemon) == 0);
    assert_sql(daemon->database, "before|Succeeded\nlater|Succeeded",
               "SELECT id, state FROM taskwell.tasks ORDER BY id");
}

static void assert_known_to_every_worker(const struct daemon *daemon)
{
    struct pids workers = daemon_workers(daemon);

    cr_assert_eq(workers.count, 3);
    for (size_t i = 0; i < workers.count; i++) {
        int worker = socket_to_worker(daemon, workers.items[i]);
        struct reply *again =
            http_on(worker, .path = "/tasks", .body = quoted("{ 'text':'hello',\n'id':'a' }"));

        assert_status(again, 200);
        assert_at(again, "/state", "Succeeded");
        assert_problem(http_on(worker, .path = "/tasks", .body = quoted("{'id': 'a', 'text': 'other'}")), 409,
                       "id_conflict");
        close(worker);
    }
}

STORY(submit, the_same_draft_never_runs_again)
{
    struct daemon *daemon = daemon_start("workers = 3");

    accept_task(daemon, "{'id': 'a', 'text': 'hello'}");
    const char *finished = await_state(daemon, "a", "Succeeded")->body;

    assert_known_to_every_worker(daemon);
    daemon_stop(daemon);
    daemon_launch(daemon);
    assert_known_to_every_worker(daemon);
    cr_assert_str_eq(get(daemon, "/tasks/a")->body, finished);
    cr_assert_eq(starts_of(daemon->database, "a"), 1);
    cr_assert_eq(finals_of(daemon, "a"), 1);
}

STORY(submit, of_fifty_equal_submits_one_is_accepted)
{
    struct daemon *daemon = daemon_start("workers = 4\nadmission_wait = 20s");
    int clients[50], accepted = 0;

    daemon_freeze(daemon);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 'a', 'text': 'hello'}");
    daemon_thaw(daemon);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        struct reply *reply = http_finish(clients[i]);

        if (reply->status == 202)
            accepted++;
        else
            assert_status(reply, 200);
    }
    cr_assert_eq(accepted, 1);
    await_state(daemon, "a", "Succeeded");
    eventually(active_slots(daemon) == 0);
    daemon_stop(daemon);
    cr_assert_eq(finals_of(daemon, "a"), 1);
}

STORY(submit, of_rival_drafts_for_one_id_one_wins)
{
    struct daemon *daemon = daemon_start("workers = 2");
    int clients[12], winner = -1;

    daemon_freeze(daemon);
    for (int i = 0; i < (int)COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 'a', 'text': 'draft %d'}", i);
    daemon_thaw(daemon);
    for (int i = 0; i < (int)COUNT_OF(clients); i++) {
        struct reply *reply = http_finish(clients[i]);

        if (reply->status == 202 && winner < 0)
            winner = i;
        else
            assert_problem(reply, 409, "id_conflict");
    }
    assert_at(get(daemon, "/tasks/a"), "/text", text("draft %d", winner));
}

STORY(submit, drafts_are_compared_by_meaning_even_with_a_nul)
{
    static const struct {
        const char *payload;
        int status;
    } cases[] = {
        { "{'a': '\\u0000', 'b': [1.10, 2]}", 202 }, { "{ 'b':[1.10,2],\n'a':'\\u0000' }", 200 },
        { "{'a': '\\u0000', 'b': [2, 1.10]}", 409 }, { "{'a': '\\\\u0000', 'b': [1.10, 2]}", 409 },
        { "{'a': '', 'b': [1.10, 2]}", 409 },
    };
    struct daemon *daemon =
        daemon_start("workers = 1\n[supplier.acme]\nurl = http://127.0.0.1:%d/\npaused = yes", free_port());

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_status(submit(daemon,
                             "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o', 'payload': %s}",
                             cases[i].payload),
                      cases[i].status);
}

STORY(submit, large_drafts_are_compared_off_the_shared_connection)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *compared = "SELECT count(*) FROM pg_stat_activity "
                           "WHERE datname = current_database() AND query LIKE '%taskwell.compare%' "
                           "AND application_name = 'taskwell side'";

    accept_task(daemon, "{'id': 'large', 'text': '%040000d'}", 1);
    assert_status(submit(daemon, "{'text': '%040000d', 'id': 'large'}", 1), 200);
    assert_status(submit(daemon, "{'id': 'large', 'text': 'other'}"), 409);
    if (!daemon->database->pooled)
        assert_sql(daemon->database, "1", "%s", compared);
}
