/* The last quarter of the slots is kept for lanes that hold none, so no trouble elsewhere stops an order. */
#include "test/support/callers.h"
#include "test/support/orders.h"

enum { SLOTS = 16, UNRESERVED = 12 };

#define SLOW_COMMAND "'kind': 'command', 'command': 'slow'"

static struct stub *healthy, *hanging;

/* Two tenants that may use everything. `more` goes on in the section of the command "slow". */
static struct daemon *start(const char *more)
{
    static const char everything[] = "suppliers = *\ncommands = *";

    healthy = stub_start_keeping_duplicates();
    hanging = stub_start();
    stub_fault(hanging, "slow", EVERY_TIME);
    return daemon_start("grace = 10ms\n%s%s[supplier.acme]\n%s" UNHURRIED
                        "[supplier.hook1]\ncontract = webhook\nurl = %s/webhook\n" UNHURRIED
                        "[supplier.hook2]\ncontract = webhook\nurl = %s/webhook\n" UNHURRIED
                        "[command.slow]\nargv = /bin/sleep 100\n%s",
                        tenant_section("shop", everything), tenant_section("other", everything),
                        healthy->supplier, hanging->url, hanging->url, more);
}

static const char *limited_supplier(const struct stub *stub, int limit)
{
    return text("[supplier.limited]\n%s" UNHURRIED "max_concurrent = %d\n", stub->supplier, limit);
}

static void assert_settles_at(const struct daemon *daemon, int running)
{
    eventually(rows_where(daemon->database, "state = 'Running'") >= running);
    throughout(200 * MILLISECOND, rows_where(daemon->database, "state = 'Running'") == running);
}

/* They come all at once, so most find their lane's one slot of the reserve taken. */
static void assert_orders_pass_the_trouble(const struct daemon *daemon)
{
    const struct daemon *shop = as_tenant(daemon, "shop");
    int clients[30];

    eventually(rows_where(daemon->database, "state = 'Running'") >= UNRESERVED);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(shop, "{'id': 'order%zu', " ORDER_FOR("acme") "}", i);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        assert_status(http_finish(clients[i]), 202);
    eventually(rows_where(daemon->database, "target = 'acme' AND state = 'Succeeded'") == COUNT_OF(clients));
    cr_assert_eq(stub_orders(healthy, NULL), COUNT_OF(clients));
    cr_assert_eq(rows_where(daemon->database, "finished_at IS NOT NULL"), COUNT_OF(clients));
    cr_assert_geq(rows_where(daemon->database, "state = 'Running'"), UNRESERVED);
}

STORY(reserve, sixteen_waits_fill_a_daemon_without_tenants)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%s", stub->supplier);

    for (int i = 0; i < SLOTS; i++)
        assert_at(submit(daemon, "{'id': 'wait%d', " ENDLESS "}", i), "/state", "Running");
    assert_problem(submit(daemon, "{'id': 'seventeenth', " ENDLESS "}"), 503, "at_capacity");
    assert_problem(submit(daemon, "{'id': 'seventeenth', 'text': 'x'}"), 503, "at_capacity");
    assert_problem(submit(daemon, "{'id': 'seventeenth', " ORDER_FOR("acme") "}"), 503, "at_capacity");
    cr_assert_eq(rows_where(daemon->database, "true"), SLOTS);
    cr_assert_eq(stub_orders(stub, NULL), 0);
}

STORY(reserve, orders_pass_two_webhooks_that_hang)
{
    struct daemon *daemon = start("");

    queue_orders(as_tenant(daemon, "shop"), "first", 8, "hook1");
    queue_orders(as_tenant(daemon, "shop"), "second", 8, "hook2");
    assert_orders_pass_the_trouble(daemon);
}

STORY(reserve, orders_pass_sixteen_slow_commands)
{
    struct daemon *daemon = start("");

    queue_tasks(as_tenant(daemon, "shop"), "slow", SLOTS, SLOW_COMMAND);
    assert_orders_pass_the_trouble(daemon);
}

STORY(reserve, orders_pass_another_tenants_sixteen_waits)
{
    struct daemon *daemon = start("");

    queue_tasks(as_tenant(daemon, "other"), "wait", SLOTS, ENDLESS);
    assert_orders_pass_the_trouble(daemon);
}

STORY(reserve, each_lane_that_holds_nothing_gets_one_slot_of_it)
{
    struct daemon *daemon = start("");
    const struct daemon *shop = as_tenant(daemon, "shop"), *other = as_tenant(daemon, "other");

    queue_orders(shop, "backlog", 30, "hook1");
    assert_settles_at(daemon, UNRESERVED);
    queue_orders(other, "same-supplier", 5, "hook1");
    queue_orders(shop, "same-tenant", 5, "hook2");
    queue_tasks(shop, "command", 5, SLOW_COMMAND);
    assert_settles_at(daemon, UNRESERVED + 3);

    occupy_slot(other, "last");
    assert_problem(submit(shop, "{'id': 'refused', " ORDER_FOR("acme") "}"), 503, "at_capacity");
    cr_assert_str_empty(row_state(daemon->database, "refused"));
}

STORY(reserve, it_is_a_quarter_rounded_down)
{
    struct daemon *daemon = daemon_start("max_active = 7\n%s", tenant_section("shop", ""));

    queue_tasks(as_tenant(daemon, "shop"), "wait", 10, ENDLESS);
    assert_settles_at(daemon, 6);
}

STORY(reserve, deliveries_and_commands_that_it_holds_back_are_queued)
{
    struct daemon *daemon = start("");
    const struct daemon *shop = as_tenant(daemon, "shop");

    for (int i = 0; i < SLOTS; i++)
        assert_at(place_order(shop, text("hook%d", i), "hook1"), "/state",
                  i < UNRESERVED ? "Running" : "Queued");
    for (int i = 0; i < 3; i++) {
        struct reply *reply = submit(shop, "{'id': 'command%d', " SLOW_COMMAND "}", i);

        assert_status(reply, 202);
        assert_at(reply, "/state", i == 0 ? "Running" : "Queued");
    }

    stub_fault(hanging, "slow", 0);
    stub_release(hanging);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == SLOTS);
    assert_settles_at(daemon, 3);
}

STORY(reserve, max_concurrent_replaces_it_for_a_supplier)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = start(limited_supplier(stub, 15));

    stub_fault(stub, "slow", EVERY_TIME);
    queue_orders(as_tenant(daemon, "shop"), "o", 20, "limited");
    assert_settles_at(daemon, 15);
}

STORY(reserve, max_concurrent_replaces_it_for_a_command)
{
    struct daemon *daemon = start("max_concurrent = 15");

    queue_tasks(as_tenant(daemon, "shop"), "slow", 20, SLOW_COMMAND);
    assert_settles_at(daemon, 15);
}

STORY(reserve, max_concurrent_is_one_hard_limit_for_all_tenants)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = start(text("max_concurrent = 2\n%s", limited_supplier(stub, 3)));
    const struct daemon *shop = as_tenant(daemon, "shop"), *other = as_tenant(daemon, "other");

    stub_fault(stub, "slow", EVERY_TIME);
    queue_orders(shop, "o", 5, "limited");
    queue_tasks(shop, "slow", 2, SLOW_COMMAND);
    assert_settles_at(daemon, 3 + 2);
    assert_at(place_order(other, "order", "limited"), "/state", "Queued");
    assert_at(submit(other, "{'id': 'command', " SLOW_COMMAND "}"), "/state", "Queued");
    assert_settles_at(daemon, 3 + 2);

    cancel(shop, "slow1");
    await_state(other, "command", "Running");
    assert_settles_at(daemon, 3 + 2);
}
