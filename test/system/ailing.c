/* Suppliers that are down or time out: how they are judged, what they may hold, and how they come back. */
#include "test/support/orders.h"

enum { FAILURES_TO_BE_DOWN = 5, QUARTER = 4 };

/* The webhooks hook1 to hook<count>, which try a delivery again only after an hour. */
static const char *webhooks(const struct stub *stub, int count)
{
    const char *sections = "";

    for (int i = 1; i <= count; i++)
        sections =
            text("%s[supplier.hook%d]\ncontract = webhook\nurl = %s/webhook\nretry_schedule = 1h\n" UNHURRIED,
                 sections, i, stub->url);
    return sections;
}

static bool is_down(const struct daemon *daemon, const char *name)
{
    const struct reply *status = get(daemon, "/status");

    for (int i = 0; i < count_at(status, "/suppliers"); i++)
        if (same(at(status, text("/suppliers/%d/name", i)), name))
            return same(at(status, text("/suppliers/%d/down", i)), "true");
    return false;
}

static void assert_health(const struct daemon *daemon, const char *name, const char *sends,
                          const char *queries)
{
    const struct reply *supplier = supplier_named(daemon, name);

    assert_at(supplier, "/health/sends", sends);
    assert_at(supplier, "/health/queries", queries);
}

static void take_down(const struct daemon *daemon, int count)
{
    for (int i = 1; i <= count; i++) {
        queue_faulty(daemon, text("failure%d-", i), FAILURES_TO_BE_DOWN, text("hook%d", i), "unavailable");
        eventually(is_down(daemon, text("hook%d", i)));
    }
    eventually(active_slots(daemon) == 0);
}

static void queue_silent_probes(const struct daemon *daemon, int count)
{
    for (int i = 1; i <= count; i++)
        queue_faulty(daemon, text("probe%d-", i), 2, text("hook%d", i), "slow");
}

STORY(ailing, the_probes_of_twenty_silent_webhooks_hold_a_quarter_of_the_slots)
{
    struct stub *silent = stub_start(), *healthy = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("grace = 10ms\n%s[supplier.acme]\n%s" UNHURRIED,
                                         webhooks(silent, 20), healthy->supplier);

    take_down(daemon, 20);
    queue_silent_probes(daemon, 20);
    eventually(stub_held(silent) >= QUARTER);
    throughout(1200 * MILLISECOND, stub_held(silent) == QUARTER);

    for (int i = 0; i < 20; i++)
        place_order(daemon, text("order%d", i), "acme");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 20);
    cr_assert_eq(stub_orders(healthy, NULL), 20);
    cr_assert_eq(stub_held(silent), QUARTER);
}

STORY(ailing, together_they_get_one_slot_of_the_reserve)
{
    struct stub *silent = stub_start(), *busy = stub_start();
    struct daemon *daemon =
        daemon_start("grace = 10ms\n%s[supplier.busy]\n%s" UNHURRIED, webhooks(silent, 4), busy->supplier);

    take_down(daemon, 4);
    queue_faulty(daemon, "busy", 12, "busy", "slow");
    eventually(stub_held(busy) >= 8);
    queue_silent_probes(daemon, 4);
    eventually(stub_held(silent) >= 1);
    throughout(1200 * MILLISECOND, stub_held(silent) == 1);
    cr_assert_eq(stub_held(busy), 12);
}

STORY(ailing, one_time_out_limits_a_supplier_until_a_send_is_answered)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("grace = 10ms\n[supplier.hook]\ncontract = webhook\nurl = %s/webhook\n"
                     "read_timeout = 1s\nretry_schedule = 1h",
                     stub->url);

    queue_faulty(daemon, "first", 1, "hook", "slow");
    eventually(same(at(get(daemon, "/tasks/first1"), "/delivery/reason"), "read_timeout"));
    eventually(active_slots(daemon) == 0);
    queue_faulty(daemon, "more", QUARTER + 2, "hook", "slow");
    eventually(stub_held(stub) >= 1 + QUARTER);
    throughout(200 * MILLISECOND, active_slots(daemon) <= QUARTER);
    assert_at(supplier_named(daemon, "hook"), "/health/ailing", "true");

    place_order(daemon, "good", "hook");
    eventually((stub_release(stub), same(state_of(daemon, "good"), "Succeeded")));
    eventually(same(at(supplier_named(daemon, "hook"), "/health/ailing"), "false"));
}

STORY(ailing, a_daemon_too_small_for_a_quarter_still_probes)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("max_active = 2\n%s", webhooks(stub, 1));

    take_down(daemon, 1);
    queue_orders(daemon, "good", 10, "hook1");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 10);
    cr_assert_not(is_down(daemon, "hook1"));
}

STORY(ailing, the_pause_after_a_probe_runs_from_its_end)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("grace = 10ms\n%s", webhooks(stub, 1));

    take_down(daemon, 1);
    stub_fault_with(stub, "slow", EVERY_TIME, "'status': 503");
    queue_orders(daemon, "probe", 2, "hook1");
    eventually(stub_held(stub) == 1);
    throughout(2200 * MILLISECOND, stub_held(stub) == 1);

    usec ended = clock_monotonic();
    stub_release(stub);
    eventually(stub_held(stub) == 1);
    cr_assert_geq(clock_monotonic() - ended, SECOND);
}

STORY(ailing, the_probe_is_the_newest_task_not_yet_tried)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start(
        "[supplier.hook]\ncontract = webhook\nurl = %s/webhook\nmax_concurrent = 1\n" UNHURRIED QUICK_ROUNDS,
        stub->url);

    queue_faulty(daemon, "poison", 20, "hook", "error_after_commit");
    eventually(is_down(daemon, "hook"));
    place_order(daemon, "good", "hook");

    /* One probe may have been chosen already. */
    int before = stub_count(stub, "POST", "/webhook");
    eventually(stub_count(stub, "POST", "/webhook") >= before + 2);
    const struct reply *seen = stub_requests(stub);
    bool was_sent = false;
    for (int i = 0; i < before + 2; i++)
        was_sent |= contains(at(seen, text("/requests/%d/body", i)), "good");
    cr_assert(was_sent, "two probes went to poison");
    await_state(daemon, "good", "Succeeded");
}

STORY(ailing, answered_queries_do_not_make_a_supplier_up)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED ONE_ROUND "max_concurrent = 1");

    stub_fault(stub, "unavailable", EVERY_TIME);
    queue_orders(daemon, "o", FAILURES_TO_BE_DOWN, "acme");
    eventually(count_at(get(daemon, "/tasks?needs_person=true&reason=absent"), "/tasks") ==
               FAILURES_TO_BE_DOWN);
    cr_assert(is_down(daemon, "acme"));
    assert_health(daemon, "acme", "down", "up");
    assert_at(supplier_named(daemon, "acme"), "/health/ailing", "true");

    stub_fault(stub, "unavailable", 0);
    place_order(daemon, "good", "acme");
    await_confirmed(daemon, stub, "good");
    assert_health(daemon, "acme", "up", "up");
}

/* As probes, with a second or more between them, so many would outlast any patience. */
enum { TOO_MANY_TO_PROBE = 30 };

STORY(ailing, failing_sends_do_not_hold_back_queries)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED ONE_ROUND);

    stub_fault(stub, "query_no_route", EVERY_TIME);
    queue_faulty(daemon, "taken", TOO_MANY_TO_PROBE, "acme", "wrong_order");
    eventually(count_at(get(daemon, "/tasks?needs_person=true"), "/tasks") == TOO_MANY_TO_PROBE);
    stub_fault(stub, "query_no_route", 0);
    queue_faulty(daemon, "failing", 100, "acme", "unavailable");
    eventually(is_down(daemon, "acme"));

    for (int i = 1; i <= TOO_MANY_TO_PROBE; i++)
        assert_status(resolve(daemon, text("taken%d", i), "{'action': 'query'}"), 200);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == TOO_MANY_TO_PROBE);
    cr_assert_lt(stub_count(stub, "POST", "/orders"), TOO_MANY_TO_PROBE + 50);
    assert_health(daemon, "acme", "down", "up");
}

STORY(ailing, failing_queries_do_not_hold_back_sends)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED ONE_ROUND);

    stub_fault(stub, "query_down", EVERY_TIME);
    queue_faulty(daemon, "taken", 3, "acme", "wrong_order");
    eventually(same(at(supplier_named(daemon, "acme"), "/health/queries"), "down"));
    queue_orders(daemon, "good", TOO_MANY_TO_PROBE, "acme");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == TOO_MANY_TO_PROBE);
    assert_health(daemon, "acme", "up", "down");
}
