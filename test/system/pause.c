/* An admin's pause is stored, so it holds on every host and through restarts. GET /suppliers shows it. */
#include "test/support/callers.h"
#include "test/support/orders.h"

#define JOB "'kind': 'command', 'command': 'job'"

static const char *settings_for(const struct stub *stub)
{
    return text("%s%s%s[supplier.acme]\n%s" UNHURRIED ONE_ROUND
                "[supplier.hook]\ncontract = webhook\nurl = %s/webhook\n"
                "[command.job]\nargv = /bin/true",
                tenant_section("ops", "admin = yes"), tenant_section("shop", "suppliers = *\ncommands = job"),
                tenant_section("rival", "suppliers = acme"), stub->supplier, stub->url);
}

static void set_paused(const struct daemon *daemon, const char *collection, const char *name, bool paused)
{
    struct reply *reply = post(as_tenant(daemon, "ops"),
                               text("/%s/%s/%s", collection, name, paused ? "pause" : "resume"), NULL);

    assert_status(reply, 200);
    assert_at(reply, "/name", name);
    assert_at(reply, "/paused", paused ? "true" : "false");
}

static bool shows_paused(const struct daemon *daemon)
{
    return same(at(supplier_named(as_tenant(daemon, "ops"), "acme"), "/paused"), "true");
}

/* Another supplier's task, which came later, goes by. */
static void assert_nothing_starts(const struct daemon *daemon, const char *target)
{
    static int markers;
    const char *marker = text("marker%d-", ++markers);

    queue_orders(as_tenant(daemon, "shop"), marker, 1, "hook");
    await_state(as_tenant(daemon, "shop"), text("%s1", marker), "Succeeded");
    throughout(200 * MILLISECOND,
               rows_where(daemon->database, text("target = '%s' AND state <> 'Queued'", target)) == 0);
}

STORY(pause, it_holds_on_every_host_until_either_resumes)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *one = daemon_start("%s", settings_for(stub)),
                  *two = daemon_start_on(one->database, "%s", settings_for(stub));

    set_paused(one, "suppliers", "acme", true);
    usec paused_at = clock_monotonic();
    set_paused(one, "suppliers", "acme", true);
    eventually(shows_paused(one) && shows_paused(two) && clock_monotonic() - paused_at > SECOND);

    assert_at(place_order(as_tenant(one, "shop"), "here", "acme"), "/state", "Queued");
    assert_at(place_order(as_tenant(two, "rival"), "there", "acme"), "/state", "Queued");
    queue_orders(as_tenant(two, "shop"), "o", 20, "acme");
    assert_nothing_starts(two, "acme");
    cr_assert_eq(stub_orders(stub, NULL), 0);

    set_paused(two, "suppliers", "acme", false);
    daemon_stop(two);
    eventually(rows_where(one->database, "target = 'acme' AND state = 'Succeeded'") == 22);
    cr_assert_eq(stub_orders(stub, NULL), 22);
    cr_assert_not(shows_paused(one));
}

STORY(pause, it_lasts_through_a_crash_and_a_reload)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("%s", settings_for(stub));

    set_paused(daemon, "suppliers", "acme", true);
    daemon_kill(daemon);
    sql(daemon->database, "SELECT taskwell.submit('%s', 'shop')",
        quoted("{'id': 'a', " ORDER_FOR("acme") "}"));
    daemon_launch(daemon);
    assert_at(place_order(as_tenant(daemon, "shop"), "direct", "acme"), "/state", "Queued");
    assert_nothing_starts(daemon, "acme");
    change_settings(daemon, "%s", settings_for(stub));
    assert_nothing_starts(daemon, "acme");
    cr_assert(shows_paused(daemon));
    cr_assert_eq(stub_orders(stub, NULL), 0);

    set_paused(daemon, "suppliers", "acme", false);
    await_confirmed(as_tenant(daemon, "shop"), stub, "a");
    await_confirmed(as_tenant(daemon, "shop"), stub, "direct");
}

STORY(pause, a_send_under_way_is_finished)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("%s", settings_for(stub));

    stub_fault(stub, "slow", 1);
    place_order(as_tenant(daemon, "shop"), "a", "acme");
    eventually(stub_held(stub) == 1);
    set_paused(daemon, "suppliers", "acme", true);
    stub_release(stub);
    assert_attempts(await_confirmed(as_tenant(daemon, "shop"), stub, "a"), "send");
}

STORY(pause, a_command_is_paused_likewise)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1\n%s", settings_for(stub));

    set_paused(daemon, "commands", "job", true);
    assert_at(submit(as_tenant(daemon, "shop"), "{'id': 'a', " JOB "}"), "/state", "Queued");
    daemon_stop(daemon);
    daemon_launch(daemon);
    assert_nothing_starts(daemon, "job");
    set_paused(daemon, "commands", "job", false);
    await_state(as_tenant(daemon, "shop"), "a", "Succeeded");
}

STORY(pause, only_an_admin_may_and_only_what_exists)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("%s", settings_for(stub));
    const struct daemon *shop = as_tenant(daemon, "shop"), *ops = as_tenant(daemon, "ops");

    assert_problem(post(daemon, "/suppliers/acme/pause", NULL), 401, "unauthorized");
    assert_problem(post(shop, "/suppliers/acme/pause", NULL), 403, "not_allowed");
    assert_problem(post(shop, "/commands/job/pause", NULL), 403, "not_allowed");
    assert_problem(post(ops, "/suppliers/amce/pause", NULL), 404, "not_found");
    assert_problem(post(ops, "/commands/acme/pause", NULL), 404, "not_found");
    place_order(shop, "a", "acme");
    await_confirmed(shop, stub, "a");

    set_paused(daemon, "suppliers", "acme", true);
    assert_problem(post(shop, "/suppliers/acme/resume", NULL), 403, "not_allowed");
    eventually(shows_paused(daemon));
}

STORY(pause, the_list_of_suppliers_counts_only_the_callers_tasks)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("grace = 10ms\n%s", settings_for(stub));
    const struct daemon *shop = as_tenant(daemon, "shop"), *rival = as_tenant(daemon, "rival");

    leave_in_doubt(shop, stub, "unknown", "drop_before_commit");
    accept_task(shop, "{'id': 'later', 'delay': '1h', " ORDER_FOR("acme") "}");
    queue_faulty(shop, "running", 1, "acme", "slow");
    eventually(stub_held(stub) == 1);
    eventually(same(at(supplier_named(shop, "acme"), "/open"), "3"));
    eventually(same(at(supplier_named(shop, "acme"), "/active"), "1"));

    struct reply *acme = supplier_named(shop, "acme");
    assert_at(acme, "/contract", "order");
    assert_at(acme, "/paused", "false");
    assert_at(acme, "/health/sends", "up");
    assert_at(acme, "/health/queries", "up");
    assert_at(acme, "/health/ailing", "false");
    assert_at(acme, "/needs_person", "1");
    assert_at(supplier_named(shop, "hook"), "/contract", "webhook");

    cr_assert_eq(count_at(get(rival, "/suppliers"), "/suppliers"), 1);
    assert_at(supplier_named(rival, "acme"), "/open", "0");
    assert_at(supplier_named(rival, "acme"), "/needs_person", "0");
    assert_problem(get(rival, "/suppliers?tenant=shop"), 403, "not_allowed");

    const struct daemon *ops = as_tenant(daemon, "ops");
    struct reply *of_rival = get(ops, "/suppliers?tenant=rival");
    assert_at(supplier_named(ops, "acme"), "/open", "3");
    cr_assert_eq(count_at(of_rival, "/suppliers"), 1);
    assert_at(of_rival, "/suppliers/0/open", "0");
}

STORY(pause, a_task_that_has_a_slot_makes_no_further_call)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%s", settings_for(stub));
    const struct daemon *shop = as_tenant(daemon, "shop");

    stub_fault_with(stub, "slow", 1, "'status': 500");
    place_order(shop, "a", "acme");
    eventually(stub_held(stub) == 1);
    set_paused(daemon, "suppliers", "acme", true);
    eventually(shows_paused(daemon));
    stub_release(stub);
    await_state(shop, "a", "Unknown");
    eventually(active_slots(as_tenant(daemon, "ops")) == 0);
    cr_assert_eq(stub_count(stub, "GET", "/orders"), 0);

    set_paused(daemon, "suppliers", "acme", false);
    await_confirmed(shop, stub, "a");
    cr_assert_eq(stub_count(stub, "GET", "/orders"), 1);
}
