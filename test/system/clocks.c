/* A step of the database's clock, of a host's, or of both at once, is not time that has passed. */
#include "test/support/fake_clock.h"
#include "test/support/orders.h"

enum whose { HOST = 1, DATABASE = 2, BOTH = HOST | DATABASE };

static const enum whose every_way[] = { HOST, DATABASE, BOTH };

struct scene {
    struct fake_clock *host_clock, *database_clock;
    struct daemon *daemon;
};

static struct scene scene_with(const char *settings)
{
    struct scene scene = { fake_clock_new(), fake_clock_new(), NULL };

    scene.daemon = daemon_prepare(database_on(fake_clock_start_postgres(scene.database_clock)),
                                  "workers = 1\nlease = 1s\n%s", settings);
    fake_clock_launch(scene.host_clock, scene.daemon);
    return scene;
}

static void step(const struct scene *scene, enum whose whose, int hours)
{
    if (whose & HOST)
        fake_clock_step(scene->host_clock, hours);
    if (whose & DATABASE)
        fake_clock_step(scene->database_clock, hours);
}

/* Lasts for a renewal of the lease, by which the daemon has met the new time. */
static void step_and_go_on(const struct scene *scene, enum whose whose, int hours)
{
    step(scene, whose, hours);
    throughout(400 * MILLISECOND, get(scene->daemon, "/healthz")->status == 200);
}

static void restart(const struct scene *scene)
{
    daemon_stop(scene->daemon);
    fake_clock_launch(scene->host_clock, scene->daemon);
}

static void assert_not_settled(const struct daemon *daemon, const struct stub *stub)
{
    int queries = stub_count(stub, "GET", "/orders");

    assert_problem(resolve(daemon, "late", "{'action': 'abandon'}"), 409, "unsafe");
    assert_status(resolve(daemon, "late", "{'action': 'query'}"), 200);
    eventually(stub_count(stub, "GET", "/orders") > queries);
    await_person(daemon, "late");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);
}

STORY(clocks, a_step_forward_settles_nothing)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct scene scene =
        scene_with(text("[supplier.acme]\n%s" UNHURRIED ONE_ROUND "settle = 10m", stub->supplier));

    stub_fault(stub, "drop_before_commit", 1);
    const char *key = at(place_order(scene.daemon, "late", "acme"), "/delivery/key");

    await_person(scene.daemon, "late");
    for (size_t i = 0; i < COUNT_OF(every_way); i++) {
        step_and_go_on(&scene, every_way[i], +1);
        assert_not_settled(scene.daemon, stub);
    }
    restart(&scene);
    assert_not_settled(scene.daemon, stub);

    stub_http(stub, .path = "/orders", .headers = text("Idempotency-Key: %s", key),
              .body = quoted("{'order_id': 'late'}"));
    assert_status(resolve(scene.daemon, "late", "{'action': 'query'}"), 200);
    await_confirmed(scene.daemon, stub, "late");
}

/* A resend needs a window's worth of the key's retention, so the key is spent after 200 ms. */
STORY(clocks, a_step_back_revives_no_key)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct scene scene = scene_with(text("[supplier.acme]\nurl = %s/orders\n" UNHURRIED ONE_ROUND
                                         "max_sends = 1\nwindow = 50s\nkey_retention = 50.2s",
                                         stub->url));

    stub_fault(stub, "drop_after_commit", 1);
    place_order(scene.daemon, "a", "acme");
    await_person(scene.daemon, "a");
    throughout(300 * MILLISECOND, stub_orders(stub, "a") == 1);
    for (size_t i = 0; i < COUNT_OF(every_way); i++) {
        step_and_go_on(&scene, every_way[i], -1);
        assert_problem(resolve(scene.daemon, "a", "{'action': 'resend'}"), 409, "unsafe");
    }
    restart(&scene);
    assert_problem(resolve(scene.daemon, "a", "{'action': 'resend'}"), 409, "unsafe");
    cr_assert_eq(stub_orders(stub, "a"), 1);
}

STORY(clocks, a_step_back_stalls_no_due_task_and_no_retry_wait)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct scene scene = scene_with(text("max_active = 1\n[supplier.acme]\n%s" UNHURRIED
                                         "max_sends = 1\nretry_schedule = 300ms",
                                         stub->supplier));
    struct daemon *daemon = scene.daemon;

    accept_task(daemon, "{'id': 'far-off', 'text': 'x', 'delay': '30m'}");
    for (size_t i = 0; i < COUNT_OF(every_way); i++) {
        const char *order = text("order-%zu", i), *plug = text("plug-%zu", i), *due = text("due-%zu-", i);

        stub_fault(stub, "throttle", 1);
        place_order(daemon, order, "acme");
        eventually(same(at(get(daemon, "/tasks/%s", order), "/delivery/reason"), "http_429"));
        queue_tasks(daemon, plug, 1, ENDLESS);
        await_state(daemon, text("%s1", plug), "Running");
        queue_tasks(daemon, due, 3, "'text': 'x'");

        step(&scene, every_way[i], -1);
        cancel(daemon, text("%s1", plug));
        await_state(daemon, text("%s3", due), "Succeeded");
        await_confirmed(daemon, stub, order);
    }
    cr_assert_str_eq(state_of(daemon, "far-off"), "Queued");
}

/* The holder is frozen for less than its lease, so that it cannot renew between the step and the other's
 * look. */
STORY(clocks, a_step_neither_ends_a_live_lease_nor_keeps_a_dead_one)
{
    struct scene scene = scene_with("");
    struct daemon *watcher = scene.daemon,
                  *holder = daemon_start_on(watcher->database, "workers = 1\nlease = 4s");

    occupy_slot(holder, "held");
    throughout(1200 * MILLISECOND, holder_of(watcher, "held") == 0);
    daemon_freeze(holder);
    for (size_t i = 0; i < COUNT_OF(every_way); i++) {
        step(&scene, every_way[i], +1);
        throughout(500 * MILLISECOND, holder_of(watcher, "held") == 0);
    }
    daemon_thaw(holder);
    throughout(300 * MILLISECOND, holder_of(holder, "held") != 0 && holder_of(watcher, "held") == 0);

    daemon_kill(holder);
    step(&scene, BOTH, -9);
    eventually(holder_of(watcher, "held") != 0);
}
