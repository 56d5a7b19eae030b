/* The daemon never hears how a commit went. If the row exists, the task runs, and only once. */
#include "test/support/support.h"

#define DRAFT "{'id': 'in-doubt', 'text': 'x'}"

struct scene {
    struct database *database;
    struct proxy *proxy;
    struct daemon *daemon;
    int client;
};

/* The lease is too long for its end to be what rescues the task. */
static struct scene submit_into(enum trap trap, const char *marker)
{
    struct scene scene = { .database = database_new() };

    scene.proxy = proxy_start(scene.database);
    scene.daemon = daemon_start_on(scene.database, "workers = 1\nlease = 60s\ndb_timeout = 30s");
    proxy_arm(scene.proxy, trap, marker);
    scene.client = submit_begin(scene.daemon, DRAFT);
    eventually(proxy_has_sprung(scene.proxy));
    return scene;
}

static void assert_it_runs_once_unasked(struct scene *scene)
{
    eventually(same(row_state(scene->database, "in-doubt"), "Succeeded"));
    eventually(get(scene->daemon, "/readyz")->status == 200);
    assert_status(submit(scene->daemon, DRAFT), 200);
    eventually(active_slots(scene->daemon) == 0);
    daemon_stop(scene->daemon);
    cr_assert_eq(finals_of(scene->daemon, "in-doubt"), 1);
}

static void await_other_work(const struct scene *scene)
{
    eventually(submit(scene->daemon, "{'id': 'other', 'text': 'x', 'delay': '300ms'}")->status / 100 == 2);
    await_state(scene->daemon, "other", "Succeeded");
}

STORY(lost_commit, cut_after_the_commit)
{
    struct scene scene = submit_into(CUT_AFTER_COMMIT, "in-doubt");

    assert_problem(http_finish(scene.client), 503, "commit_unknown");
    assert_it_runs_once_unasked(&scene);
}

STORY(lost_commit, cut_before_the_commit)
{
    struct scene scene = submit_into(CUT_BEFORE_COMMIT, "in-doubt");

    assert_problem(http_finish(scene.client), 503, "commit_unknown");
    await_other_work(&scene);
    eventually(active_slots(scene.daemon) == 0);
    accept_task(scene.daemon, DRAFT);
    assert_it_runs_once_unasked(&scene);
}

/* The statement may be refused for coming so late. It must not leave a row that nobody runs. */
static void land_late(struct scene *scene)
{
    await_other_work(scene);
    proxy_release(scene->proxy);
    eventually(proxy_is_clear(scene->proxy));
    if (*row_state(scene->database, "in-doubt") == '\0')
        accept_task(scene->daemon, DRAFT);
    assert_it_runs_once_unasked(scene);
}

STORY(lost_commit, the_insert_lands_after_the_reconnect)
{
    struct scene scene = submit_into(CUT_THEN_COMMIT, "in-doubt");

    assert_problem(http_finish(scene.client), 503, "commit_unknown");
    land_late(&scene);
}

STORY(lost_commit, the_insert_lands_after_its_worker_was_replaced)
{
    struct scene scene = submit_into(HOLD_BEFORE_COMMIT, "in-doubt");

    daemon_kill_worker(scene.daemon, daemon_workers(scene.daemon).items[0]);
    assert_status(http_finish(scene.client), 0);
    land_late(&scene);
}

STORY(lost_commit, the_worker_is_killed_between_the_commit_and_the_reply)
{
    struct scene scene = submit_into(HOLD_AFTER_COMMIT, "in-doubt");

    cr_assert_str_eq(row_state(scene.database, "in-doubt"), "Running");
    daemon_kill_worker(scene.daemon, daemon_workers(scene.daemon).items[0]);
    assert_status(http_finish(scene.client), 0);
    assert_it_runs_once_unasked(&scene);
}

STORY(lost_commit, a_finish_that_never_arrived_is_written_again)
{
    struct scene scene = submit_into(CUT_BEFORE_COMMIT, "completed:in-doubt");

    assert_status(http_finish(scene.client), 202);
    assert_it_runs_once_unasked(&scene);
    cr_assert_eq(starts_of(scene.database, "in-doubt"), 1);
}

STORY(lost_commit, a_finish_whose_answer_was_lost_is_logged_once)
{
    struct scene scene = submit_into(CUT_AFTER_COMMIT, "completed:in-doubt");

    assert_status(http_finish(scene.client), 202);
    assert_it_runs_once_unasked(&scene);
    cr_assert_eq(starts_of(scene.database, "in-doubt"), 1);
}

STORY(lost_commit, a_lost_intent_to_send_makes_one_order)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon =
        daemon_start_on(database, "workers = 1\n[supplier.acme]\n%s%s", stub->supplier,
                        "max_sends = 1\nconnect_timeout = 500ms\nread_timeout = 500ms\n"
                        "settle = 100ms\nretry_schedule = 100ms, 500ms, 1s, 1s, 1s, 2s, 5s");

    proxy_arm(proxy, CUT_AFTER_COMMIT, "in-doubt");
    assert_problem(submit(daemon, "{'id': 'in-doubt', " ORDER_FOR("acme") "}"), 503, "commit_unknown");
    await_state(daemon, "in-doubt", "Succeeded");
    cr_assert_eq(stub_orders(stub, NULL), 1);
}
