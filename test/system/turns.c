/* Who gets a freed slot. Three slots have no reserve, a cancel frees exactly one, and a single worker knows
 * of every task that waits. */
#include "test/support/callers.h"
#include "test/support/distance.h"
#include "test/support/orders.h"

static int64_t running(const struct daemon *daemon, const char *prefix)
{
    return rows_where(daemon->database, text("state = 'Running' AND id LIKE '%s%%'", prefix));
}

/* Cancels a running task whose id starts with `holder`. Its slot must go to one that starts with `heir`. */
static void assert_slot_passes(const struct daemon *caller, const char *holder, const char *heir)
{
    static const char ids[] = "SELECT id FROM taskwell.tasks WHERE state = 'Running' AND id LIKE '%s%%'";
    struct database *database = caller->database;

    throughout(200 * MILLISECOND, running(caller, "") == 3);
    const char *leaving = sql(database, "%s LIMIT 1", text(ids, holder));
    const char *since =
        sql(database, "SELECT string_agg(quote_literal(id), ', ') FROM (%s) r", text(ids, ""));
    const char *newcomer;

    assert_status(cancel(caller, leaving), 200);
    eventually(*(newcomer = sql(database, "%s AND id NOT IN (%s)", text(ids, ""), since)) != '\0');
    cr_assert(strncmp(newcomer, heir, strlen(heir)) == 0, "the slot of %s went to %s", leaving, newcomer);
}

STORY(turns, a_freed_slot_goes_to_the_tenant_that_holds_fewest)
{
    struct daemon *daemon = daemon_start("workers = 1\nmax_active = 3\n%s%s", tenant_section("big", ""),
                                         tenant_section("small", ""));
    const struct daemon *big = as_tenant(daemon, "big"), *small = as_tenant(daemon, "small");

    queue_tasks(big, "big", 10, ENDLESS ", 'priority': 100");
    eventually(running(daemon, "big") == 3);
    queue_tasks(small, "small", 10, ENDLESS);
    assert_slot_passes(big, "big", "small");
    assert_slot_passes(small, "small", "small");
}

/* Any worker may be the one that frees the slot, so several daemons are tried. */
STORY(turns, every_worker_knows_of_a_tenant_that_has_waited_for_several_polls)
{
    for (int i = 0; i < 6; i++) {
        struct daemon *daemon = daemon_start("workers = 2\nmax_active = 3\n%s%s", tenant_section("big", ""),
                                             tenant_section("small", ""));

        queue_tasks(as_tenant(daemon, "big"), "big", 10, ENDLESS);
        eventually(running(daemon, "big") == 3);
        queue_tasks(as_tenant(daemon, "small"), "small", 10, ENDLESS);
        assert_slot_passes(as_tenant(daemon, "big"), "big", "small");
        daemon_stop(daemon);
    }
}

STORY(turns, within_a_tenant_priority_comes_first_and_then_the_lane_that_holds_fewest)
{
    struct daemon *daemon =
        daemon_start("workers = 1\nmax_active = 3\ngrace = 10ms\n%s[command.slow]\nargv = /bin/sleep 100",
                     tenant_section("shop", "commands = slow"));
    const struct daemon *shop = as_tenant(daemon, "shop");

    queue_tasks(shop, "wait", 10, ENDLESS);
    eventually(running(daemon, "wait") == 3);
    queue_tasks(shop, "command", 10, "'kind': 'command', 'command': 'slow'");
    assert_slot_passes(shop, "wait", "command");
    queue_tasks(shop, "urgent", 1, ENDLESS ", 'priority': 1");
    assert_slot_passes(shop, "command", "urgent");
    assert_slot_passes(shop, "urgent", "command");
}

static void assert_backlog_is_overtaken(const char *limit, int held)
{
    enum { BACKLOG = 1000, FEW = 20 };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("%s%s[supplier.acme]\n%s" UNHURRIED "%s", tenant_section("big", "suppliers = acme"),
                     tenant_section("small", "suppliers = acme"), stub->supplier, limit);

    stub_fault(stub, "slow", EVERY_TIME);
    queue_orders(as_tenant(daemon, "big"), "big", BACKLOG, "acme");
    eventually(stub_held(stub) >= held);
    queue_orders(as_tenant(daemon, "small"), "small", FEW, "acme");
    stub_fault(stub, "slow", 0);
    stub_release(stub);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == BACKLOG + FEW);

    const struct reply *ledger = stub_ledger(stub);
    int early = 0;
    for (int i = 0; i < BACKLOG / 2; i++)
        early += contains(at(ledger, text("/orders/%d/order_id", i)), "small");
    cr_assert_eq(early, FEW, "%d came within the first half of the backlog", early);
    cr_assert_eq(count_at(ledger, "/orders"), BACKLOG + FEW);
}

STORY(turns, a_few_orders_overtake_another_tenants_backlog)
{
    assert_backlog_is_overtaken("", 8);
}

STORY(turns, tenants_share_a_suppliers_max_concurrent)
{
    assert_backlog_is_overtaken("max_concurrent = 4", 4);
}

STORY(turns, a_burst_is_not_refused_while_the_slots_turn_over)
{
    struct database *database = database_new();
    int clients[500], refused = 0;

    database_move_away(database, 5 * MILLISECOND);
    struct daemon *daemon = daemon_start_on(database, "%s", "");

    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = submit_begin(daemon, "{'id': 't%zu', 'text': 'x'}", i);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        refused += http_finish(clients[i])->status != 202;
    cr_assert_eq(refused, 0, "%d were refused", refused);
    eventually(rows_where(database, "state = 'Succeeded'") == COUNT_OF(clients));
}
