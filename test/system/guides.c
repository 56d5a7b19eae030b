/* The guides that start a daemon of their own, run as their reader would. The stub's ledger is the judge. */
#include "test/support/guide.h"
#include "test/support/imitation.h"

/* Each guide begins by stopping the daemon that its reader has running. */
static struct daemon *start_readers_daemon(void)
{
    struct daemon *daemon = daemon_prepare(database_new(), "%s", "");

    assert_exit(taskwell("start", "--config", daemon->config), 0);
    setenv("TASK_LISTEN", text("127.0.0.1:%d", daemon->port), true);
    return daemon;
}

STORY(guides, orders_places_each_order_once)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = start_readers_daemon();

    cr_assert_eq(guide_run(guide_read("docs/orders.md", stub), daemon), 9);
    cr_assert_eq(stub_orders(stub, NULL), 7);
    assert_sql(daemon->database, "S-2", "SELECT result FROM taskwell.tasks WHERE id = 'B-2'");
}

STORY(guides, on_call_ends_the_outage_with_each_order_once)
{
    struct stub *stub = stub_start_keeping_duplicates();

    cr_assert_eq(guide_run(guide_read("docs/on-call.md", stub), start_readers_daemon()), 6);
    for (int number = 1; number <= 4; number++)
        cr_assert_eq(stub_orders(stub, text("C-%d", number)), 1);
}

STORY(guides, the_settings_for_a_real_supplier_are_good)
{
    const char *settings = guide_settings(guide_read("docs/orders.md", NULL));

    scratch_file("shop.token", "0123456789abcdef0123456789abcdef");
    scratch_file("acme.auth", "Bearer abc123");
    assert_exit(taskwell("check", "--config",
                         scratch_file("real.ini", keep(replaced(settings, "/etc/taskwell/", scratch(""))))),
                0);
}
