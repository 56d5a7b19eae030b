/* A cancel tells the truth, and a finished task never changes. */
#include "test/support/support.h"

STORY(cancel, any_worker_cancels_a_running_wait_and_its_slot_comes_free)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct pids workers = daemon_workers(daemon);
    int runner = socket_to_worker(daemon, workers.items[0]);

    for (size_t i = 0; i < workers.count; i++) {
        const char *id = text("t%zu", i);

        assert_status(
            http_on(runner, .path = "/tasks", .body = quoted(text("{'id': '%s', " ENDLESS "}", id))), 202);
        cr_assert_eq(holder_of(daemon, id), workers.items[0]);
        struct reply *reply = http_on(socket_to_worker(daemon, workers.items[i]), .method = "POST",
                                      .path = text("/tasks/%s/cancel", id));

        assert_status(reply, 200);
        assert_at(reply, "/state", "Cancelled");
        cr_assert_str_eq(row_state(daemon->database, id), "Cancelled");
        eventually(active_slots(daemon) == 0);
        eventually(logged(daemon, text("TASK_FINAL id=%s state=Cancelled", id)) == 1);
    }
}

STORY(cancel, a_queued_task_is_cancelled_without_starting)
{
    struct daemon *daemon = daemon_start("workers = 1\nmax_active = 1");

    occupy_slot(daemon, "first");
    queue_tasks(daemon, "q", 2, "'text': 'x'");
    assert_at(cancel(daemon, "q1"), "/state", "Cancelled");
    cancel(daemon, "first");
    await_state(daemon, "q2", "Succeeded");
    cr_assert_eq(starts_of(daemon->database, "q1"), 0);
    assert_at(get(daemon, "/tasks/q1"), "/next_run_at", ABSENT);
    eventually(finals_of(daemon, "q1") == 1);
}

STORY(cancel, a_late_cancel_changes_nothing)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'done', 'text': 'x'}");
    occupy_slot(daemon, "twice");
    const char *done = await_state(daemon, "done", "Succeeded")->body;
    const char *cancelled = cancel(daemon, "twice")->body;

    cr_assert_str_eq(cancel(daemon, "done")->body, done);
    cr_assert_str_eq(cancel(daemon, "twice")->body, cancelled);
    assert_problem(cancel(daemon, "none"), 404, "not_found");
    daemon_stop(daemon);
    cr_assert_eq(logged(daemon, "TASK_FINAL"), 2);
}

STORY(cancel, it_reaches_a_task_on_another_daemon)
{
    struct daemon *runner = daemon_start("workers = 1");
    struct daemon *other = daemon_start_on(runner->database, "workers = 1");

    occupy_slot(runner, "a");
    assert_at(http(other, .method = "POST", .path = "/tasks/a/cancel", .headers = "Prefer: wait=60"),
              "/state", "Cancelled");
    eventually(active_slots(runner) == 0);
    daemon_stop(runner);
    daemon_stop(other);
    cr_assert_eq(finals_of(runner, "a") + finals_of(other, "a"), 1);
}

/* The task is committed and its row locked, but its daemon does not know yet. From here the test lines up the
 * finish and the cancel behind the lock, and PostgreSQL lets them through in that order. */
struct race {
    struct database *database, *lock;
    struct proxy *proxy;
    struct daemon *finisher, *canceller;
    int submitter, cancel_request, waiters;
};

static struct race race_begin(void)
{
    const char *settings = "workers = 1\ndb_timeout = 30s\nlease = 60s";
    struct race race = { .database = database_new() };

    race.canceller = daemon_start_on(race.database, "%s", settings);
    race.proxy = proxy_start(race.database);
    race.finisher = daemon_start_on(race.database, "%s", settings);
    proxy_arm(race.proxy, HOLD_AFTER_COMMIT, "contested");
    race.submitter = submit_begin(race.finisher, "{'id': 'contested', 'text': 'x'}");
    eventually(proxy_has_sprung(race.proxy));
    race.lock = lock_task(race.database, "contested");
    return race;
}

static void await_next_waiter(struct race *race)
{
    race->waiters++;
    eventually(lock_waiters(race->database, "taskwell patient") == race->waiters);
}

static void line_up_finish(struct race *race)
{
    proxy_release(race->proxy);
    assert_status(http_finish(race->submitter), 202);
    await_next_waiter(race);
}

static void line_up_cancel(struct race *race)
{
    race->cancel_request = http_begin(race->canceller, .method = "POST", .path = "/tasks/contested/cancel");
    await_next_waiter(race);
}

static void assert_all_agree_on(struct race *race, const char *state, const char *result)
{
    sql(race->lock, "COMMIT");
    assert_at(http_finish(race->cancel_request), "/state", state);
    eventually(active_slots(race->finisher) == 0);
    assert_at(get(race->finisher, "/tasks/contested"), "/state", state);
    assert_at(get(race->canceller, "/tasks/contested"), "/result", result);
    daemon_stop(race->finisher);
    daemon_stop(race->canceller);
    cr_assert_str_eq(row_state(race->database, "contested"), state);

    const char *logs = text("%s%s", daemon_log(race->finisher), daemon_log(race->canceller));
    cr_assert_eq(occurrences(logs, "TASK_FINAL"), 1);
    assert_contains(logs, text("TASK_FINAL id=contested state=%s ", state));
}

STORY(cancel, a_cancel_that_comes_first_beats_the_finish)
{
    struct race race = race_begin();

    line_up_cancel(&race);
    line_up_finish(&race);
    assert_all_agree_on(&race, "Cancelled", ABSENT);
}

STORY(cancel, a_finish_that_comes_first_beats_the_cancel)
{
    struct race race = race_begin();

    line_up_finish(&race);
    line_up_cancel(&race);
    assert_all_agree_on(&race, "Succeeded", "completed:contested");
}
