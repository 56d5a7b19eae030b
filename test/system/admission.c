/* At most max_active tasks are active over all workers, and a refused request stores nothing. */
#include "test/support/support.h"

enum { CROWD = 64 };

/* Returns the id of one that got in. */
static const char *assert_crowd_fills(const struct daemon *daemon, int slots)
{
    const char *inside = NULL;
    int clients[CROWD], accepted = 0;

    for (int i = 0; i < CROWD; i++)
        clients[i] = submit_begin(daemon, "{'id': 'crowd%d', " ENDLESS "}", i);
    for (int i = 0; i < CROWD; i++) {
        struct reply *reply = http_finish(clients[i]);

        if (reply->status == 202) {
            accepted++;
            inside = at(reply, "/id");
        } else {
            assert_problem(reply, 503, "at_capacity");
            cr_assert_not_null(header_of(reply, "Retry-After"));
        }
    }
    cr_assert_eq(accepted, slots, "%d were accepted", accepted);
    cr_assert_eq(rows_where(daemon->database, "id LIKE 'crowd%'"), slots);
    cr_assert_eq(rows_where(daemon->database, "state = 'Running'"), slots);
    cr_assert_eq(active_slots(daemon), slots);
    return inside;
}

static void assert_cap_holds(const struct daemon *daemon, int slots)
{
    const char *inside = assert_crowd_fills(daemon, slots);

    assert_status(submit(daemon, "{'id': '%s', " ENDLESS "}", inside), 200);
    assert_problem(submit(daemon, "{'id': '%s', 'text': 'other'}", inside), 409, "id_conflict");

    assert_at(cancel(daemon, inside), "/state", "Cancelled");
    eventually(active_slots(daemon) == slots - 1);
    occupy_slot(daemon, "next");
    assert_problem(submit(daemon, "{'id': 'one too many', 'text': 'x'}"), 503, "at_capacity");
    cr_assert_eq(active_slots(daemon), slots);
}

STORY(admission, sixteen_of_sixty_four_get_in)
{
    assert_cap_holds(daemon_start("workers = 4"), 16);
}

STORY(admission, a_single_slot_serves_four_workers)
{
    assert_cap_holds(daemon_start("workers = 4\nmax_active = 1"), 1);
}

STORY(admission, killing_workers_under_load_loses_no_slot_and_no_task)
{
    enum { KILLS = 12 };
    struct daemon *daemon = daemon_start("workers = 4");
    struct buffer accepted = { 0 };

    for (int round = 0; round < KILLS; round++) {
        struct pids workers;
        int clients[CROWD];

        eventually((workers = daemon_workers(daemon)).count == 4);
        for (int i = 0; i < CROWD; i++)
            clients[i] = submit_begin(daemon, "{'id': '%d-%d', 'kind': 'wait', 'text': 'x', 'for': '%dms'}",
                                      round, i, 1 + i % 5);
        daemon_kill_worker(daemon, workers.items[round % 4]);
        for (int i = 0; i < CROWD; i++)
            if (http_finish(clients[i])->status == 202)
                buffer_printf(&accepted, "%d-%d ", round, i);
        cr_assert_leq(active_slots(daemon), 16);
    }
    cr_assert_gt(accepted.size, 0);
    eventually(rows_where(daemon->database, "state <> 'Succeeded'") == 0 && active_slots(daemon) == 0);
    assert_sql(daemon->database, "",
               "SELECT unnest(string_to_array(trim('%s'), ' ')) EXCEPT SELECT id FROM taskwell.tasks",
               (char *)keep(accepted.bytes));
    assert_cap_holds(daemon, 16);
}

STORY(admission, a_submit_waits_for_a_slot_that_another_worker_frees)
{
    struct daemon *daemon = daemon_start("workers = 2\nmax_active = 1\nadmission_wait = 30s");
    struct pids workers = daemon_workers(daemon);

    occupy_slot(daemon, "first");
    int client = socket_to_worker(daemon, workers.items[workers.items[0] == holder_of(daemon, "first")]);
    http_write(client, (struct request){ .path = "/tasks", .body = quoted("{'id': 'second', 'text': 'x'}") });
    cr_assert_not(socket_is_readable(client, 200 * MILLISECOND));
    cr_assert_str_empty(row_state(daemon->database, "second"));

    cancel(daemon, "first");
    assert_status(http_finish(client), 202);
}

STORY(admission, a_slot_is_held_until_the_finish_is_committed)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\nmax_active = 1\ndb_timeout = 30s");

    proxy_arm(proxy, HOLD_AFTER_COMMIT, "first-task");
    int client = submit_begin(daemon, "{'id': 'first-task', 'text': 'x'}");
    eventually(proxy_has_sprung(proxy));
    struct database *lock = lock_task(database, "first-task");
    int successor = submit_begin(daemon, "{'id': 'second', 'text': 'x'}");
    proxy_release(proxy);
    assert_status(http_finish(client), 202);

    assert_status(http_finish(successor), 503);
    assert_sql(database, "first-task|Running", "SELECT id, state FROM taskwell.tasks");
    cr_assert_neq(holder_of(daemon, "first-task"), 0);
    sql(lock, "COMMIT");
    await_state(daemon, "first-task", "Succeeded");
    eventually(active_slots(daemon) == 0);
}

/* Slots change hands within commits, so every snapshot of the table must keep to the cap. */
STORY(admission, the_store_never_shows_more_than_the_cap)
{
    struct daemon *daemon = daemon_start("workers = 3\nmax_active = 4\nadmission_wait = 30s");
    int clients[200];

    queue_tasks(daemon, "queued", 400, "'text': 'x'");
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 'direct%zu', 'text': 'x'}", i);
    for (usec deadline = clock_monotonic() + PATIENCE;
         rows_where(daemon->database, "state = 'Succeeded'") < 600;) {
        cr_assert_leq(rows_where(daemon->database, "state = 'Running'"), 4);
        cr_assert_lt(clock_monotonic(), deadline);
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        assert_status(http_finish(clients[i]), 202);
    assert_sql(daemon->database, "1", "SELECT max(runs) FROM taskwell.task");
}
