/* An order in doubt is judged by the terms that it was sent under, whatever the settings say now. */
#include "test/support/orders.h"

#define ROUNDS UNHURRIED QUICK_ROUNDS "max_sends = 1\n"
#define REMEMBERS "key_retention = forever\n"

/* Both keep duplicates. Orders first go to `stub`. */
static struct stub *stub, *elsewhere;

static void start_stubs(void)
{
    stub = stub_start_keeping_duplicates();
    elsewhere = stub_start_keeping_duplicates();
}

static const char *acme_at(const struct stub *place, const char *more)
{
    return text("workers = 1\n[supplier.acme]\n%s" ROUNDS "%s", place->supplier, more);
}

static const char *acme_as_webhook(void)
{
    return text("workers = 1\n[supplier.acme]\ncontract = webhook\nurl = %s/orders\n" ROUNDS, stub->url);
}

static int orders_anywhere(const char *id)
{
    return stub_orders(stub, id) + stub_orders(elsewhere, id);
}

/* Until the fault is disarmed, its queries teach nothing. */
static struct daemon *start_with_doubt(const char *settings, const char *fault)
{
    struct daemon *daemon = daemon_start("%s", settings);

    stub_fault(stub, "query_busy", EVERY_TIME);
    stub_fault(stub, fault, 1);
    place_order(daemon, "a", "acme");
    await_state(daemon, "a", "Unknown");
    return daemon;
}

static void assert_held_back(const struct daemon *daemon, const char *id, int orders)
{
    eventually(orders_anywhere(id) > orders ||
               same(at(get(daemon, "/tasks/%s", id), "/delivery/reason"), "terms_changed"));
    throughout(300 * MILLISECOND, orders_anywhere(id) == orders);
    assert_at(await_state(daemon, id, "Unknown"), "/delivery/outcome", "UNKNOWN");
}

/* The supplier has the order, and its look-up does not show it yet. */
static void let_lookups_lag(void)
{
    stub_fault(stub, "query_no_route", EVERY_TIME);
    stub_fault(stub, "query_busy", 0);
}

static void assert_reload_orders_nothing(const char *before, const char *after)
{
    struct daemon *daemon = start_with_doubt(before, "drop_after_commit");

    change_settings(daemon, "%s", after);
    let_lookups_lag();
    assert_held_back(daemon, "a", 1);
}

/* Only the intent is on record: once from the submit's own commit, and once from a claim. */
static void assert_crash_orders_nothing(const char *before, const char *after)
{
    struct daemon *daemon = daemon_start("%s", before);

    stub_fault(stub, "slow", 2);
    place_order(daemon, "direct", "acme");
    queue_orders(daemon, "queued", 1, "acme");
    eventually(stub_held(stub) == 2);
    daemon_kill(daemon);

    let_lookups_lag();
    daemon_configure(daemon, "%s", after);
    daemon_launch(daemon);
    assert_held_back(daemon, "direct", 1);
    assert_held_back(daemon, "queued1", 1);
}

STORY(terms, a_reload_to_the_webhook_contract_orders_nothing)
{
    start_stubs();
    assert_reload_orders_nothing(acme_at(stub, ""), acme_as_webhook());
}

STORY(terms, a_settled_absence_at_a_new_url_orders_nothing)
{
    start_stubs();
    assert_reload_orders_nothing(acme_at(stub, "settle = 1ms"), acme_at(elsewhere, "settle = 1ms"));
}

STORY(terms, a_key_is_not_remembered_at_a_new_url)
{
    start_stubs();
    assert_reload_orders_nothing(acme_at(stub, REMEMBERS), acme_at(elsewhere, REMEMBERS));
}

STORY(terms, a_reload_that_raises_key_retention_orders_nothing)
{
    start_stubs();
    assert_reload_orders_nothing(acme_at(stub, ""), acme_at(stub, REMEMBERS));
}

STORY(terms, a_send_in_flight_keeps_its_contract)
{
    start_stubs();
    assert_crash_orders_nothing(acme_at(stub, ""), acme_as_webhook());
}

STORY(terms, a_send_in_flight_keeps_its_url)
{
    start_stubs();
    assert_crash_orders_nothing(acme_at(stub, REMEMBERS), acme_at(elsewhere, REMEMBERS));
}

STORY(terms, a_send_in_flight_keeps_its_key_retention)
{
    start_stubs();
    assert_crash_orders_nothing(acme_at(stub, ""), acme_at(stub, REMEMBERS));
}

STORY(terms, a_lowered_key_retention_applies_at_once)
{
    start_stubs();
    struct daemon *daemon = start_with_doubt(acme_at(stub, REMEMBERS), "drop_after_commit");

    change_settings(daemon, "%s", acme_at(stub, ""));
    let_lookups_lag();
    int before = stub_count(stub, "GET", "/orders");
    eventually(orders_anywhere("a") > 1 || stub_count(stub, "GET", "/orders") >= before + 2);
    cr_assert_eq(orders_anywhere("a"), 1);
}

static void assert_old_settings_release(const char *old, const char *changed)
{
    struct daemon *daemon = start_with_doubt(old, "drop_before_commit");

    change_settings(daemon, "%s", changed);
    stub_fault(stub, "query_busy", 0);
    assert_held_back(daemon, "a", 0);
    change_settings(daemon, "%s", old);
    await_confirmed(daemon, stub, "a");
    cr_assert_eq(orders_anywhere("a"), 1);
}

STORY(terms, the_old_url_back_releases_a_lost_request)
{
    start_stubs();
    assert_old_settings_release(acme_at(stub, "settle = 1ms"), acme_at(elsewhere, "settle = 1ms"));
}

STORY(terms, the_old_contract_back_releases_a_lost_request)
{
    start_stubs();
    assert_old_settings_release(acme_at(stub, "settle = 1ms"), acme_as_webhook());
}

STORY(terms, only_force_sends_to_the_new_url)
{
    static const char settings[] =
        "[supplier.acme]\nurl = %s/orders\n" UNHURRIED ONE_ROUND REMEMBERS "max_sends = 1";

    start_stubs();
    struct daemon *daemon = daemon_start(settings, stub->url);

    leave_in_doubt(daemon, stub, "a", "drop_before_commit");
    change_settings(daemon, settings, elsewhere->url);
    assert_problem(resolve(daemon, "a", "{'action': 'resend'}"), 409, "unsafe");
    assert_status(resolve(daemon, "a", "{'action': 'resend', 'force': true}"), 200);
    await_confirmed(daemon, elsewhere, "a");
}

STORY(terms, a_query_still_confirms_under_a_new_url)
{
    start_stubs();
    struct daemon *daemon = start_with_doubt(acme_at(stub, ""), "drop_after_commit");

    change_settings(
        daemon, "workers = 1\n[supplier.acme]\nurl = %s/orders\nquery_url = %s/orders/by-key/{key}\n" ROUNDS,
        elsewhere->url, stub->url);
    stub_fault(stub, "query_busy", 0);
    await_confirmed(daemon, stub, "a");
    cr_assert_eq(orders_anywhere("a"), 1);
}

STORY(terms, an_order_that_was_never_in_doubt_follows_the_new_url)
{
    start_stubs();
    struct daemon *daemon = daemon_start("%s", acme_at(stub, ""));

    stub_fault_with(stub, "unavailable", EVERY_TIME, "'status': 401");
    place_order(daemon, "a", "acme");
    eventually(stub_count(stub, "POST", "/orders") > 0);
    change_settings(daemon, "%s", acme_at(elsewhere, ""));
    await_confirmed(daemon, elsewhere, "a");
}

STORY(terms, a_credential_is_no_term)
{
    static const char more[] = "settle = 1ms\nheader.Authorization = file:%s";

    start_stubs();
    struct daemon *daemon = start_with_doubt(
        acme_at(stub, text(more, scratch_file("old", "Bearer old-credential"))), "drop_before_commit");

    change_settings(daemon, "%s", acme_at(stub, text(more, scratch_file("new", "Bearer new-credential"))));
    stub_fault(stub, "query_busy", 0);
    await_confirmed(daemon, stub, "a");

    struct reply *seen = stub_requests(stub);
    assert_at(seen, text("/requests/%d/headers/authorization", count_at(seen, "/requests") - 1),
              "Bearer new-credential");
}

STORY(terms, a_credential_in_the_url_is_no_term)
{
    static const char settings[] =
        "workers = 1\n[supplier.acme]\nurl = file:%s\nquery_url = %s/orders/by-key/{key}\n" ROUNDS
        "settle = 1ms";

    start_stubs();
    const char *old = scratch_file("old", text("%s/orders?api_key=old-credential", stub->url));
    const char *new = scratch_file("new", text("%s/orders?api_key=new-credential", stub->url));
    struct daemon *daemon = start_with_doubt(text(settings, old, stub->url), "drop_before_commit");

    change_settings(daemon, settings, new, stub->url);
    stub_fault(stub, "query_busy", 0);
    await_confirmed(daemon, stub, "a");
    cr_assert_eq(stub_count(stub, "POST", "/orders?api_key=new-credential"), 1);
}

STORY(terms, a_retry_that_keeps_the_key_keeps_the_terms)
{
    static const char settings[] =
        "[supplier.acme]\nurl = %s/orders\n" UNHURRIED ONE_ROUND REMEMBERS "max_sends = 1\nsettle = 1ms";

    start_stubs();
    struct daemon *daemon = daemon_start(settings, stub->url);

    leave_in_doubt(daemon, stub, "a", "drop_after_commit");
    eventually(resolve(daemon, "a", "{'action': 'abandon'}")->status == 200);
    change_settings(daemon, settings, elsewhere->url);
    assert_status(retry_task(daemon, "a"), 202);

    struct reply *task = await_rest(daemon, "a~retry");
    cr_assert_eq(orders_anywhere("a"), 1);
    assert_at(task, "/delivery/reason", "terms_changed");
}
