/* Queued tasks wait for their time and a slot, and share the slots with direct submits. */
#include "test/support/support.h"

static struct reply *submit_or_queue(const struct daemon *daemon, const char *id)
{
    return post(daemon, "/tasks?when_full=queue", text("{'id': '%s', 'text': 'x'}", id));
}

STORY(queue, when_full_queue_waits_for_a_slot)
{
    struct daemon *daemon = daemon_start("max_active = 1");

    occupy_slot(daemon, "first");
    struct reply *queued = submit_or_queue(daemon, "second");

    assert_status(queued, 202);
    assert_at(queued, "/state", "Queued");
    assert_status(submit_or_queue(daemon, "second"), 200);
    throughout(200 * MILLISECOND, same(row_state(daemon->database, "second"), "Queued"));
    cancel(daemon, "first");
    await_state(daemon, "second", "Succeeded");
}

STORY(queue, a_delayed_task_holds_no_slot_and_never_starts_early)
{
    struct daemon *daemon = daemon_start("max_active = 1");
    const char *soon = sql(daemon->database, "SELECT to_json(now() + '400ms') #>> '{}'");

    accept_task(daemon, "{'id': 'distant', 'text': 'x', 'delay': '1h'}");
    cr_assert_eq(active_slots(daemon), 0);
    accept_task(daemon, "{'id': 'at', 'text': 'x', 'run_at': '%s'}", soon);
    accept_task(daemon, "{'id': 'after', 'text': 'x', 'delay': 0.4}");
    accept_task(daemon, "{'id': 'overdue', 'text': 'x', 'run_at': '2001-01-01T00:00:00+01:00'}");

    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 3);
    assert_sql(daemon->database, "t", "SELECT started_at >= '%s' FROM taskwell.task WHERE id = 'at'", soon);
    assert_sql(daemon->database, "t",
               "SELECT started_at >= created_at + '400ms' FROM taskwell.task WHERE id = 'after'");
    assert_at(get(daemon, "/tasks/distant"), "/state", "Queued");
    cr_assert_str_neq(at(get(daemon, "/tasks/distant"), "/next_run_at"), ABSENT);

    occupy_slot(daemon, "endless");
    accept_task(daemon, "{'id': 'needs no slot', 'text': 'x', 'delay': '1h'}");
}

STORY(queue, the_highest_priority_starts_first_whatever_its_kind)
{
    /* A second worker would learn of each task only at its next poll. */
    struct daemon *daemon = daemon_start("workers = 1\nmax_active = 1");

    occupy_slot(daemon, "first");
    queue_tasks(daemon, "low", 1, "'text': 'x', 'priority': -100");
    queue_tasks(daemon, "older", 1, "'text': 'x'");
    queue_tasks(daemon, "newer", 1, "'text': 'x'");
    queue_tasks(daemon, "high", 1, "'text': 'x', 'priority': 7, 'kind': 'fail'");
    queue_tasks(daemon, "top", 1, "'text': 'x', 'priority': 99");
    queue_tasks(daemon, "undue", 1, "'text': 'x', 'priority': 100, 'delay': '1h'");
    cancel(daemon, "first");

    await_state(daemon, "low1", "Succeeded");
    assert_sql(
        daemon->database, "first top1 high1 older1 newer1 low1",
        "SELECT string_agg(id, ' ' ORDER BY started_at) FROM taskwell.tasks WHERE started_at IS NOT NULL");
}

STORY(queue, a_batch_gives_each_draft_its_own_result)
{
    static const struct {
        const char *draft, *status, *code;
    } cases[] = {
        { "{'id': 'new', 'text': 'x'}", "202", ABSENT },
        { "{'id': 'blank', 'text': ' '}", "400", "invalid_task" },
        { "{'id': 'old', 'text': 'x'}", "200", ABSENT },
        { "{'id': 'old', 'text': 'other'}", "409", "id_conflict" },
        { "{'text': 'x', 'id': 'new'}", "200", ABSENT },
        { "{'id': 'new', 'text': 'other'}", "409", "id_conflict" },
        { "{'id': 'last', 'text': 'x'}", "202", ABSENT },
    };
    struct daemon *daemon = daemon_start("workers = 1");
    const char *lines = "";

    accept_task(daemon, "{'id': 'old', 'text': 'x'}");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        lines = text("%s%s\n", lines, cases[i].draft);
    struct reply *reply = post(daemon, "/batch", lines);

    assert_status(reply, 200);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_at(reply, text("/results/%zu/status", i), cases[i].status);
        assert_at(reply, text("/results/%zu/code", i), cases[i].code);
    }
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 3);
    cr_assert_eq(rows_where(daemon->database, "true"), 3);
    assert_at(get(daemon, "/tasks/new"), "/text", "x");
}

STORY(queue, batches_with_the_same_ids_in_opposite_order_both_succeed)
{
    enum { SIZE = 500 };
    struct daemon *daemon = daemon_start("workers = 2");
    struct pids workers = daemon_workers(daemon);
    int clients[] = { socket_to_worker(daemon, workers.items[0]),
                      socket_to_worker(daemon, workers.items[1]) };

    daemon_freeze(daemon);
    for (int side = 0; side < 2; side++) {
        struct buffer lines = { 0 };

        for (int i = 0; i < SIZE; i++)
            buffer_printf(&lines, "{'id': '%d', 'text': 'x', 'delay': '1h'}\n", side ? i : SIZE - 1 - i);
        http_write(clients[side], (struct request){ .path = "/batch", .body = quoted(keep(lines.bytes)) });
    }
    daemon_thaw(daemon);
    const char *results = text("%s%s", http_finish(clients[0])->body, http_finish(clients[1])->body);

    cr_assert_eq(occurrences(results, "\"status\":202"), SIZE, "%.500s", results);
    cr_assert_eq(occurrences(results, "\"status\":200"), SIZE);
}

/* The limit is approximate: the daemon notices a moment later. */
STORY(queue, max_queued_refuses_until_there_is_room)
{
    struct daemon *daemon = daemon_start("workers = 1\nmax_active = 1\nmax_queued = 10");
    struct reply *reply;
    int tries = 0;

    occupy_slot(daemon, "first");
    queue_tasks(daemon, "q", 10, "'text': 'x'");
    eventually((reply = submit_or_queue(daemon, text("extra%d", ++tries)))->status != 202);
    assert_problem(reply, 503, "queue_full");
    cr_assert_str_empty(row_state(daemon->database, text("extra%d", tries)));
    assert_status(submit(daemon, "{'id': 'q1', 'text': 'x'}"), 200);
    assert_status(submit_or_queue(daemon, "q1"), 200);

    cancel(daemon, "first");
    eventually(submit(daemon, "{'id': 'later', 'text': 'x', 'delay': '1h'}")->status == 202);
}

STORY(queue, direct_submits_get_turns_beside_a_backlog)
{
    struct daemon *daemon = daemon_start("max_active = 2\nadmission_wait = 30s");

    queue_tasks(daemon, "backlog", 1000, "'kind': 'wait', 'text': 'x', 'for': '20ms'");
    eventually(active_slots(daemon) == 2);
    for (int i = 0; i < 10; i++)
        accept_task(daemon, "{'id': 'direct%d', 'text': 'x'}", i);
    cr_assert_gt(rows_where(daemon->database, "state = 'Queued'"), 500);
}

#define BRIEF_WAIT "'kind': 'wait', 'text': 'x', 'for': '30ms'"
enum { FLOOD = 30 };

/* Submits that wait for a slot, all at one worker. Returns once they are being served. */
static void flood(const struct daemon *daemon, int clients[static FLOOD])
{
    for (int i = 0; i < FLOOD; i++)
        http_write(clients[i],
                   (struct request){ .path = "/tasks",
                                     .body = quoted(text("{'id': 'flood%d', " BRIEF_WAIT "}", i)) });
    eventually(rows_where(daemon->database, "id LIKE 'flood%'") > 0);
}

static void assert_started_amid_the_flood(const struct daemon *daemon, const int clients[static FLOOD],
                                          const char *id)
{
    for (int i = 0; i < FLOOD; i++)
        assert_status(http_finish(clients[i]), 202);
    await_state(daemon, id, "Succeeded");
    cr_assert_gt(sql_number(daemon->database,
                            "SELECT count(*) FROM taskwell.task"
                            " WHERE started_at > (SELECT started_at FROM taskwell.task WHERE id = '%s')",
                            id),
                 0, "it had to wait for the end of the flood");
}

STORY(queue, queued_work_gets_turns_beside_a_flood_of_submits)
{
    struct daemon *daemon = daemon_start("workers = 1\nmax_active = 1\nadmission_wait = 30s");
    int clients[FLOOD];

    for (int i = 0; i < FLOOD; i++)
        clients[i] = socket_to(daemon->port);
    flood(daemon, clients);
    queue_tasks(daemon, "queued", 1, "'text': 'x'");
    assert_started_amid_the_flood(daemon, clients, "queued1");
}

STORY(queue, a_busy_worker_does_not_starve_another)
{
    struct daemon *daemon = daemon_start("workers = 2\nmax_active = 1\nadmission_wait = 30s");
    struct pids workers = daemon_workers(daemon);
    int clients[FLOOD], lone = socket_to_worker(daemon, workers.items[1]);

    for (int i = 0; i < FLOOD; i++)
        clients[i] = socket_to_worker(daemon, workers.items[0]);
    flood(daemon, clients);
    assert_status(http_on(lone, .path = "/tasks", .body = quoted("{'id': 'lone', 'text': 'x'}")), 202);
    assert_started_amid_the_flood(daemon, clients, "lone");
}

STORY(queue, retention_deletes_only_old_terminal_tasks)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("workers = 1\n[supplier.acme]\nurl = %s/orders\nretry_schedule =", stub->url);

    stub_fault(stub, "drop_after_commit", 1);
    accept_task(daemon, "{'id': 'unknown', " ORDER_FOR("acme") "}");
    accept_task(daemon, "{'id': 'queued', 'text': 'x', 'delay': '1d'}");
    occupy_slot(daemon, "running");
    accept_task(daemon, "{'id': 'recent', 'text': 'x'}");
    queue_tasks(daemon, "old", 300, "'text': 'x'");
    queue_tasks(daemon, "old failure", 3, "'kind': 'fail', 'text': 'x'");
    await_state(daemon, "unknown", "Unknown");
    eventually(rows_where(daemon->database, "state IN ('Succeeded', 'Failed')") == 304);

    sql(daemon->database,
        "UPDATE taskwell.task SET created_at = created_at - interval '3h',"
        " finished_at = finished_at - CASE id WHEN 'recent' THEN interval '50 min' ELSE '2h' END");
    daemon_start_on(daemon->database, "workers = 1\nretention = 1h");
    eventually(rows_where(daemon->database, "id LIKE 'old%'") == 0);
    assert_sql(daemon->database, "queued\nrecent\nrunning\nunknown",
               "SELECT id FROM taskwell.tasks ORDER BY id");
}

STORY(queue, more_levels_than_one_plan_weighs_all_get_their_turn)
{
    const char *settings = "workers = 1\n";

    for (int i = 0; i < 25; i++)
        settings = text("%s[supplier.s%d]\ncontract = webhook\nurl = http://127.0.0.1:9/\npaused = yes\n",
                        settings, i);

    struct daemon *daemon = daemon_prepare(database_new(), "%s", settings);

    sql(daemon->database, "SELECT count(taskwell.submit(json_build_object('id', 'held' || n, 'kind', "
                          "'deliver', 'to', 's' || n %% 25,"
                          " 'priority', n / 25 - 100, 'payload', 1))) FROM generate_series(0, 4999) n;"
                          "SELECT taskwell.submit('{\"id\": \"a\", \"text\": \"x\"}');"
                          "SELECT taskwell.submit('{\"id\": \"b\", \"kind\": \"fail\", \"text\": \"x\"}')");
    daemon_launch(daemon);
    await_state(daemon, "a", "Succeeded");
    await_state(daemon, "b", "Failed");
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 5000);
}
