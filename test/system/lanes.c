/* Each supplier's tasks wait in a lane of their own, under its limits, and hold up no others. */
#include "test/support/orders.h"

STORY(lanes, max_concurrent_holds_over_all_workers_and_leaves_room_for_others)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start(
        "workers = 3\n[supplier.acme]\n%smax_concurrent = 3\nread_timeout = 30s", stub->supplier);

    stub_fault(stub, "slow", 3);
    for (int i = 0; i < 12; i++)
        accept_task(daemon, "{'id': 't%d', " ORDER_FOR("acme") "}", i);
    eventually(stub_held(stub) == 3);
    accept_task(daemon, "{'id': 'other', 'text': 'x', 'delay': '200ms'}");
    await_state(daemon, "other", "Succeeded");
    cr_assert_eq(stub_orders(stub, NULL), 3);
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 9);

    stub_release(stub);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 13);
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 12);
}

STORY(lanes, rate_spreads_the_sends)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 2\n[supplier.acme]\n%srate = 20/s", stub->supplier);
    usec began = clock_monotonic();

    queue_tasks(daemon, "queued", 12, ORDER_FOR("acme"));
    for (int i = 0; i < 12; i++)
        accept_task(daemon, "{'id': 'direct%d', " ORDER_FOR("acme") "}", i);
    eventually(stub_orders(stub, NULL) == 24);
    cr_assert_geq(clock_monotonic() - began, SECOND);
}

STORY(lanes, a_paused_supplier_keeps_its_tasks_until_a_reload_resumes_it)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%spaused = yes", stub->supplier);

    assert_at(submit(daemon, "{'id': 'direct', " ORDER_FOR("acme") "}"), "/state", "Queued");
    queue_tasks(daemon, "queued", 50, ORDER_FOR("acme") ", 'priority': 100");
    queue_tasks(daemon, "other", 1, "'text': 'x'");
    await_state(daemon, "other1", "Succeeded");
    assert_at(cancel(daemon, "queued1"), "/state", "Cancelled");
    cr_assert_eq(stub_orders(stub, NULL), 0);

    daemon_configure(daemon, "[supplier.acme]\n%s", stub->supplier);
    daemon_reload(daemon);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 51);
    cr_assert_eq(stub_orders(stub, NULL), 50);
}

STORY(lanes, tasks_of_a_supplier_that_left_the_settings_wait_visibly_for_its_return)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("max_active = 1\n[supplier.acme]\n%spaused = yes", stub->supplier);

    queue_tasks(daemon, "stranded", 20, ORDER_FOR("acme") ", 'priority': 100");
    daemon_stop(daemon);
    daemon_configure(daemon, "max_active = 1");
    daemon_launch(daemon);
    queue_tasks(daemon, "other", 5, "'text': 'x'");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 5);

    eventually(logged(daemon, "LANE_NOT_CONFIGURED", "acme") > 0);
    cr_assert_eq(count_at(get(daemon, "/tasks?to=acme&state=Queued"), "/tasks"), 20);
    assert_at(cancel(daemon, "stranded1"), "/state", "Cancelled");

    daemon_configure(daemon, "max_active = 1\n[supplier.acme]\n%s", stub->supplier);
    daemon_reload(daemon);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 5 + 19);
    cr_assert_eq(stub_orders(stub, NULL), 19);
}

STORY(lanes, a_daemon_leaves_alone_the_tasks_that_only_another_can_deliver)
{
    struct stub *stub = stub_start();
    struct daemon *able = daemon_start("workers = 1\n[supplier.acme]\n%srate = 20/s", stub->supplier);

    daemon_start_on(able->database, "workers = 1");
    queue_tasks(able, "t", 20, ORDER_FOR("acme"));
    eventually(rows_where(able->database, "state IN ('Queued', 'Running')") == 0);
    cr_assert_eq(rows_where(able->database, "state = 'Succeeded'"), 20);
}

STORY(lanes, thousands_of_names_come_and_go_over_reloads)
{
    enum { NAMES = 1500, GENERATIONS = 3 };
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1");

    for (int generation = 1; generation <= GENERATIONS; generation++) {
        struct buffer settings = { 0 };

        for (int i = 1; i <= NAMES; i++)
            buffer_printf(&settings, "[supplier.s%d-%d]\ncontract = webhook\nurl = %s/webhook\n", generation,
                          i, stub->url);
        change_settings(daemon, "workers = 1\n%s", (char *)keep(buffer_take(&settings)));
        sql(daemon->database,
            "SELECT taskwell.submit(json_build_object('id', name, 'kind', 'deliver', 'to', name, 'payload', "
            "n))"
            "  FROM generate_series(1, %d) n, concat('s%d-', n) name",
            NAMES, generation);
        eventually(rows_where(daemon->database, "state = 'Succeeded'") == (int64_t)generation * NAMES);
    }
}
