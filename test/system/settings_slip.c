/* Settings that differ between hosts, or are wrong for a while, make accepted work wait and never fail it. */
#include "test/support/callers.h"
#include "test/support/orders.h"

/* The admin "ops", the supplier "acme" and one more tenant. */
static const char *settings_with(const char *tenant, const char *grants, const struct stub *stub,
                                 const char *acme)
{
    return text("workers = 1\n%s%s[supplier.acme]\n%s" UNHURRIED "%s\n", tenant_section("ops", "admin = yes"),
                tenant_section(tenant, grants), stub->supplier, acme);
}

/* Returns once the daemon has taken a task from the queue that came after all the others, and none has ended.
 */
static void assert_left_alone(const struct daemon *daemon, const char *tenant)
{
    const struct daemon *ops = as_tenant(daemon, "ops");
    const char *ended = text("tenant = '%s' AND finished_at IS NOT NULL", tenant);

    queue_tasks(ops, "marker", 1, "'text': 'x', 'priority': -100");
    await_state(ops, "marker1", "Succeeded");
    throughout(300 * MILLISECOND, rows_where(daemon->database, ended) == 0);
}

static struct reply *summary_row(const struct reply *summary, const char *state)
{
    for (int i = 0; i < count_at(summary, "/open"); i++)
        if (same(at(summary, text("/open/%d/state", i)), state))
            return reply_of(at(summary, text("/open/%d", i)));
    cr_assert_fail("nothing is %s in: %d %s", state, summary->status, summary->body);
    return NULL;
}

STORY(settings_slip, a_host_that_lacks_a_new_tenant_leaves_its_orders_to_the_other)
{
    enum { ORDERS = 100 };
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *behind = daemon_start("%s", settings_with("shop", "suppliers = acme", stub, ""));
    struct daemon *ahead = daemon_start_on(
        behind->database, "%s", settings_with("new", "suppliers = acme", stub, "max_concurrent = 1"));

    stub_fault(stub, "slow", 1);
    queue_orders(as_tenant(ahead, "new"), "o", ORDERS, "acme");
    assert_left_alone(behind, "new");
    eventually(stub_held(stub) == 1);
    cr_assert_eq(stub_orders(stub, NULL), 1);

    stub_release(stub);
    eventually(rows_where(ahead->database, "tenant = 'new' AND state = 'Succeeded'") == ORDERS);
    cr_assert_eq(stub_orders(stub, NULL), ORDERS);
}

static void assert_orders_outlast(const char *tenant, const char *grants)
{
    enum { ORDERS = 50 };
    static const char rows[] = "SELECT t FROM taskwell.tasks t WHERE tenant = 'shop' ORDER BY id";
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("%s", settings_with("shop", "suppliers = acme", stub, "paused = yes"));

    queue_orders(as_tenant(daemon, "shop"), "o", ORDERS, "acme");
    const char *before = sql(daemon->database, rows);

    change_settings(daemon, "%s", settings_with(tenant, grants, stub, ""));
    assert_left_alone(daemon, "shop");
    assert_sql(daemon->database, before, rows);
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 0);

    struct reply *waiting = summary_row(get(as_tenant(daemon, "ops"), "/summary?tenant=shop"), "Queued");
    assert_at(waiting, "/configured", "false");
    cr_assert_eq(number_at(waiting, "/count"), ORDERS);
    assert_at(post(as_tenant(daemon, "ops"), "/tasks/o1/cancel?tenant=shop", NULL), "/state", "Cancelled");

    change_settings(daemon, "%s", settings_with("shop", "suppliers = acme", stub, ""));
    eventually(rows_where(daemon->database, "tenant = 'shop' AND state = 'Succeeded'") == ORDERS - 1);
    cr_assert_eq(stub_orders(stub, NULL), ORDERS - 1);
}

STORY(settings_slip, orders_outlast_a_mistyped_tenant)
{
    assert_orders_outlast("shpo", "suppliers = acme");
}

STORY(settings_slip, orders_outlast_a_mistyped_permission)
{
    assert_orders_outlast("shop", "suppliers = amce*");
}

STORY(settings_slip, commands_and_built_in_kinds_outlast_a_mistyped_tenant)
{
    static const char command[] = "[command.job]\nargv = /bin/true";
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("%s", settings_with("shop", "commands = job", stub, command));

    daemon_stop(daemon);
    sql(daemon->database, "SELECT taskwell.submit('%s', 'shop'), taskwell.submit('%s', 'shop')",
        quoted("{'id': 'job', 'kind': 'command', 'command': 'job'}"), quoted("{'id': 'echo', 'text': 'x'}"));
    daemon_configure(daemon, "%s", settings_with("shpo", "commands = job", stub, command));
    daemon_launch(daemon);
    assert_left_alone(daemon, "shop");

    change_settings(daemon, "%s", settings_with("shop", "commands = job", stub, command));
    await_state(as_tenant(daemon, "shop"), "job", "Succeeded");
    await_state(as_tenant(daemon, "shop"), "echo", "Succeeded");
}

STORY(settings_slip, an_unknown_order_of_a_removed_tenant_needs_a_person)
{
    static const char needy[] = "/tasks?tenant=shop&needs_person=true";
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("%s", settings_with("shop", "suppliers = acme", stub, "retry_schedule = 1h"));
    const struct daemon *ops = as_tenant(daemon, "ops"), *shop = as_tenant(daemon, "shop");

    stub_fault(stub, "query_busy", EVERY_TIME);
    stub_fault(stub, "drop_after_commit", 1);
    place_order(shop, "a", "acme");
    await_state(shop, "a", "Unknown");
    assert_at(get(ops, needy), "/tasks", "[]");
    assert_at(summary_row(get(ops, "/summary?tenant=shop"), "Unknown"), "/needs_person", "0");

    change_settings(daemon, "%s", settings_with("shpo", "suppliers = acme", stub, "retry_schedule = 1h"));
    struct reply *row = summary_row(get(ops, "/summary?tenant=shop"), "Unknown");
    assert_at(row, "/configured", "false");
    assert_at(row, "/needs_person", "1");
    assert_at(get(ops, needy), "/tasks/0/id", "a");
    assert_problem(post(ops, "/tasks?tenant=shop", "{'id': 'new', 'text': 'x'}"), 400, "invalid_request");
    assert_at(post(ops, "/tasks/a/resolve?tenant=shop", "{'action': 'confirm', 'reference': 'S-1'}"),
              "/state", "Succeeded");
    cr_assert_eq(stub_orders(stub, NULL), 1);
}

STORY(settings_slip, what_no_daemon_ever_allowed_still_fails)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("%s", settings_with("shop", "suppliers = acme", stub, ""));
    const char *order = quoted("{'id': 'a', " ORDER_FOR("acme") "}");

    sql(daemon->database,
        "SELECT taskwell.submit('%s', 'ops'), taskwell.submit('%s', 'nobody'), taskwell.submit('%s', 'shop')",
        order, order, quoted("{'id': 'a', " ORDER_FOR("nowhere") "}"));
    eventually(rows_where(daemon->database, "finished_at IS NOT NULL") == 3);
    assert_sql(daemon->database, "Failed|invalid_task",
               "SELECT DISTINCT state, error_code FROM taskwell.tasks");
    cr_assert_eq(stub_orders(stub, NULL), 0);
}

STORY(settings_slip, a_command_on_one_host_notifies_through_another)
{
    struct stub *stub = stub_start();
    const char *shop = tenant_section("shop", "suppliers = *\ncommands = *");
    struct daemon *mailer =
        daemon_start("%s[supplier.mail]\ncontract = webhook\nurl = %s/webhook", shop, stub->url);

    daemon_start_on(mailer->database, "%s[command.gpu]\nargv = /bin/echo rendered", shop);
    sql(mailer->database, "SELECT taskwell.submit('%s', 'shop')",
        quoted("{'id': 'a', 'kind': 'command', 'command': 'gpu', 'notify': 'mail'}"));
    await_state(as_tenant(mailer, "shop"), "a", "Succeeded");
    await_state(as_tenant(mailer, "shop"), "a~notify", "Succeeded");
    cr_assert_eq(stub_count(stub, "POST", "/webhook"), 1);
    assert_contains(at(reply_of(at(stub_requests(stub), "/requests/0/body")), "/result"), "rendered");
}
