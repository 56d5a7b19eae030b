/* The guides that start a daemon of their own, run as their reader would. The stub's ledger is the judge. */
#include "test/support/guide.h"

static int follow(const char *path, const struct stub *stub)
{
    struct daemon *daemon = daemon_prepare(database_new(), "%s", "");

    setenv("TASK_LISTEN", text("127.0.0.1:%d", daemon->port), true);
    return guide_run(guide_read(path, stub), daemon);
}

STORY(guides, orders_places_each_order_once)
{
    struct stub *stub = stub_start();

    cr_assert_eq(follow("docs/orders.md", stub), 9);
    cr_assert_eq(stub_orders(stub, NULL), 7);
}

STORY(guides, on_call_ends_the_outage_with_each_order_once)
{
    struct stub *stub = stub_start_keeping_duplicates();

    cr_assert_eq(follow("docs/on-call.md", stub), 6);
    for (int number = 1; number <= 4; number++)
        cr_assert_eq(stub_orders(stub, text("C-%d", number)), 1);
}
