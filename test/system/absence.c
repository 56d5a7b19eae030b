/* Only proof that an order is not there lets it be sent again. The stub keeps duplicates throughout. */
#include "test/support/callers.h"
#include "test/support/orders.h"

#define SETTLES UNHURRIED FEW_ROUNDS "settle = 1ms\n"

/* The settings of a supplier whose look-up answers with a list. */
static const char *searched(const struct stub *stub)
{
    return text("url = %s/orders\nquery_url = %s/orders/search/{key}\nquery_at = /data/0\n" SETTLES,
                stub->url, stub->url);
}

/* Returns its key. */
static const char *have_confirmed(const struct daemon *daemon, const struct stub *stub, const char *id)
{
    place_order(daemon, id, "acme");
    return at(await_confirmed(daemon, stub, id), "/delivery/key");
}

static int lookups_of(const struct stub *stub, const char *key)
{
    return stub_count(stub, "GET", text("/orders/by-key/%s", key));
}

static struct reply *assert_rests_in_doubt(const struct daemon *daemon, const struct stub *stub,
                                           const char *id)
{
    struct reply *task = await_rest(daemon, id);

    cr_assert_eq(stub_orders(stub, id), 1, "%d orders: %s", stub_orders(stub, id), task->body);
    assert_at(task, "/state", "Unknown");
    assert_at(task, "/delivery/outcome", "UNKNOWN");
    return task;
}

/* The stub takes the order and answers with that fault. */
static struct reply *assert_stays_in_doubt(const struct daemon *daemon, const struct stub *stub,
                                           const char *id, const char *fault)
{
    stub_fault(stub, fault, 1);
    place_order(daemon, id, "acme");
    return assert_rests_in_doubt(daemon, stub, id);
}

static struct reply *assert_lost_request_is_resent(const struct daemon *daemon, const struct stub *stub,
                                                   const char *id)
{
    stub_fault(stub, "drop_before_commit", 1);
    place_order(daemon, id, "acme");
    assert_at(await_rest(daemon, id), "/state", "Succeeded");
    return await_confirmed(daemon, stub, id);
}

/* Its request was lost, it is settled, and its next look-up is the one that the story asks for. */
static const char *leave_lost(const struct daemon *daemon, const struct stub *stub, const char *id)
{
    stub_fault(stub, "query_busy", EVERY_TIME);
    const char *key = at(leave_in_doubt(daemon, stub, id, "drop_before_commit"), "/delivery/key");

    stub_fault(stub, "query_busy", 0);
    return key;
}

static struct reply *ask_again(const struct daemon *daemon, const char *id)
{
    assert_status(resolve(daemon, id, "{'action': 'query'}"), 200);
    return await_rest(daemon, id);
}

STORY(absence, a_408_is_doubt)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = %s/orders", stub->url);

    assert_attempts(assert_stays_in_doubt(daemon, stub, "a", "timeout_after_commit"), "send:http_408");
}

STORY(absence, a_status_that_promises_no_effect_is_still_resent)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("[supplier.usual]\nurl = %s/orders\n" UNHURRIED FEW_ROUNDS
                     "[supplier.vouched]\nurl = %s/orders\nunprocessed_statuses = 408\n" UNHURRIED,
                     stub->url, stub->url);

    stub_fault_with(stub, "unavailable", 1, "'status': 401");
    stub_fault_with(stub, "unavailable", 1, "'status': 429");
    place_order(daemon, "a", "usual");
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:http_401 send:http_429 send");

    stub_fault_with(stub, "unavailable", 1, "'status': 408");
    place_order(daemon, "b", "vouched");
    assert_attempts(await_confirmed(daemon, stub, "b"), "send:http_408 send");
}

STORY(absence, with_no_control_a_404_in_plain_text_proves_nothing)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);

    stub_fault(stub, "query_no_page", EVERY_TIME);
    assert_stays_in_doubt(daemon, stub, "a", "drop_after_commit");
}

STORY(absence, with_no_control_an_empty_or_json_404_counts)
{
    struct stub *json = stub_start_keeping_duplicates(), *empty = stub_start_keeping_duplicates();

    assert_lost_request_is_resent(daemon_with_stub(json, SETTLES), json, "a");
    stub_fault_with(empty, "query_no_page", EVERY_TIME, "'body': ''");
    assert_lost_request_is_resent(daemon_with_stub(empty, SETTLES), empty, "a");
}

static void assert_control_exposes(const char *gateway)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);
    const char *control = have_confirmed(daemon, stub, "earlier");

    stub_fault(stub, gateway, EVERY_TIME);
    assert_at(assert_stays_in_doubt(daemon, stub, "a", "drop_after_commit"), "/delivery/reason",
              "query_unproven");
    cr_assert_gt(lookups_of(stub, control), 0);

    stub_fault(stub, gateway, 0);
    assert_status(resolve(daemon, "a", "{'action': 'query'}"), 200);
    await_confirmed(daemon, stub, "a");
}

STORY(absence, a_control_exposes_a_gateway_that_answers_json)
{
    assert_control_exposes("query_no_route");
}

STORY(absence, a_control_exposes_a_gateway_that_answers_text)
{
    assert_control_exposes("query_no_page");
}

STORY(absence, a_gateway_does_not_close_a_cancelled_order_as_undelivered)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);

    have_confirmed(daemon, stub, "earlier");
    stub_fault(stub, "query_no_route", EVERY_TIME);
    stub_fault_with(stub, "slow", 1, "'status': 502");
    place_order(daemon, "a", "acme");
    eventually(stub_held(stub) == 1);
    assert_at(cancel(daemon, "a"), "/cancel_requested", "true");
    stub_release(stub);
    assert_at(await_rest(daemon, "a"), "/delivery/outcome", "UNKNOWN");
    cr_assert_eq(stub_orders(stub, "a"), 1);
}

STORY(absence, a_control_outlasts_a_restart_and_serves_another_host)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *first = daemon_with_stub(stub, SETTLES);

    have_confirmed(first, stub, "earlier");
    daemon_stop(first);
    struct daemon *second = daemon_start_on(first->database, "[supplier.acme]\n%s" SETTLES, stub->supplier);

    stub_fault(stub, "query_no_route", EVERY_TIME);
    assert_stays_in_doubt(second, stub, "a", "drop_after_commit");
}

STORY(absence, a_true_absence_is_resent_once_the_latest_order_is_found)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);
    const char *older = have_confirmed(daemon, stub, "older"),
               *latest = have_confirmed(daemon, stub, "latest");

    assert_lost_request_is_resent(daemon, stub, "a");
    cr_assert_gt(lookups_of(stub, latest), 0);
    cr_assert_eq(lookups_of(stub, older), 0);
}

STORY(absence, a_control_vouches_for_a_supplier_whose_own_404_is_plain_text)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);

    have_confirmed(daemon, stub, "earlier");
    const char *key = leave_lost(daemon, stub, "a");
    int before = lookups_of(stub, key);

    stub_fault(stub, "query_no_page", 1);
    assert_at(ask_again(daemon, "a"), "/error/code", "undelivered");
    cr_assert_eq(lookups_of(stub, key), before + 1);
}

STORY(absence, an_order_that_a_person_confirmed_is_no_control)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);

    const char *key = leave_lost(daemon, stub, "by-phone");
    assert_at(resolve(daemon, "by-phone", "{'action': 'confirm', 'reference': 'P-1'}"), "/state",
              "Succeeded");

    int before = lookups_of(stub, key);
    assert_lost_request_is_resent(daemon, stub, "a");
    cr_assert_eq(lookups_of(stub, key), before);
}

STORY(absence, an_order_at_a_former_url_is_no_control)
{
    struct stub *former = stub_start_keeping_duplicates(), *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(former, SETTLES);
    const char *key = have_confirmed(daemon, former, "earlier");

    change_settings(daemon, "workers = 1\n[supplier.acme]\n%s" SETTLES, stub->supplier);
    assert_lost_request_is_resent(daemon, stub, "a");
    cr_assert_eq(lookups_of(stub, key), 0);
}

STORY(absence, an_order_that_the_supplier_may_have_forgotten_is_no_control)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES "key_retention = 2s");
    const char *key = have_confirmed(daemon, stub, "earlier");

    eventually(rows_where(daemon->database, "finished_at < now() - interval '2s'") == 1);
    stub_fault(stub, "drop_before_commit", 1);
    const char *own = at(place_order(daemon, "a", "acme"), "/delivery/key");
    await_rest(daemon, "a");
    cr_assert_gt(lookups_of(stub, own), 0);
    cr_assert_eq(lookups_of(stub, key), 0);
}

/* A supplier that has lost its records finds every order that came after the loss. */
STORY(absence, an_order_confirmed_after_the_doubt_began_is_no_control)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);
    const char *earlier = have_confirmed(daemon, stub, "earlier");

    stub_fault_with(stub, "slow", 1, "'status': 502");
    place_order(daemon, "a", "acme");
    eventually(stub_held(stub) == 1);
    const char *later = have_confirmed(daemon, stub, "later");
    stub_fault(stub, "query_no_route", EVERY_TIME);
    stub_release(stub);
    await_rest(daemon, "a");
    cr_assert_eq(stub_orders(stub, "a"), 1);
    cr_assert_gt(lookups_of(stub, earlier), 0);
    cr_assert_eq(lookups_of(stub, later), 0);
}

STORY(absence, with_no_earlier_order_a_later_one_exposes_a_gateway)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);

    stub_fault_with(stub, "slow", 1, "'status': 502");
    place_order(daemon, "a", "acme");
    eventually(stub_held(stub) == 1);
    have_confirmed(daemon, stub, "later");
    stub_fault(stub, "query_no_route", EVERY_TIME);
    stub_release(stub);
    assert_at(assert_rests_in_doubt(daemon, stub, "a"), "/delivery/reason", "query_unproven");
}

STORY(absence, a_control_shows_a_tenant_nothing_of_anothers_order)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("%s%s[supplier.acme]\n%s" SETTLES, tenant_section("shop", "suppliers = acme"),
                     tenant_section("rival", "suppliers = acme"), stub->supplier);
    const struct daemon *shop = as_tenant(daemon, "shop");
    const char *key = have_confirmed(as_tenant(daemon, "rival"), stub, "private-order");
    const char *reference = at(stub_ledger(stub), "/orders/0/supplier_order_id");

    leave_lost(shop, stub, "a");

    /* The first control fails and quotes the order. The next finds it. */
    stub_fault(stub, "query_no_route", 1);
    stub_fault_with(stub, "query_down", 1, text("'body': 'private-order %s %s is locked'", key, reference));
    struct reply *unproven = ask_again(shop, "a");
    assert_at(unproven, "/delivery/reason", "query_unproven");
    assert_at(ask_again(shop, "a"), "/error/code", "undelivered");
    cr_assert_eq(lookups_of(stub, key), 2);

    const char *seen =
        text("%s%s%s%s", unproven->body, get(shop, "/tasks/a")->body, get(shop, "/tasks")->body,
             sql(daemon->database, "SELECT t FROM taskwell.tasks t WHERE tenant = 'shop'"));
    for (const char *const *secret = ARGS("rival", "private-order", key, reference); *secret != NULL;
         secret++)
        cr_assert_not(contains(seen, *secret), "\"%s\" shows in: %s", *secret, seen);
}

STORY(absence, at_query_at_another_shape_teaches_nothing)
{
    static const char *const shapes[] = { "{\\'errors\\': [\\'busy\\']}", "{}", "{\\'data\\': {}}",
                                          "{\\'data\\': \\'busy\\'}", "[]" };
    struct stub *stubs[COUNT_OF(shapes)];
    const char *settings = "";

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        stubs[i] = stub_start_keeping_duplicates();
        stub_fault(stubs[i], "drop_after_commit", 1);
        stub_fault_with(stubs[i], "query_busy", EVERY_TIME, text("'body': '%s'", shapes[i]));
        settings = text("%s[supplier.shape%zu]\n%s", settings, i, searched(stubs[i]));
    }
    struct daemon *daemon = daemon_start("%s", settings);

    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        place_order(daemon, text("shape%zu", i), text("shape%zu", i));
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_rests_in_doubt(daemon, stubs[i], text("shape%zu", i));
}

STORY(absence, at_query_at_a_short_list_or_a_null_is_absence)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%s", searched(stub));

    assert_lost_request_is_resent(daemon, stub, "empty-list");
    stub_fault_with(stub, "query_busy", 1, "'body': '{\\'data\\': [null]}'");
    assert_contains(attempts_of(assert_lost_request_is_resent(daemon, stub, "null")),
                    "send:disconnected query:absent");
}

STORY(absence, at_query_at_a_control_exposes_a_list_that_is_always_empty)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("[supplier.acme]\n%s", searched(stub));

    have_confirmed(daemon, stub, "earlier");
    stub_fault_with(stub, "query_busy", EVERY_TIME, "'body': '{\\'data\\': []}'");
    assert_at(assert_stays_in_doubt(daemon, stub, "a", "drop_after_commit"), "/delivery/reason",
              "query_unproven");
}

STORY(absence, after_any_2xx_no_absence_ends_the_doubt)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_with_stub(stub, SETTLES);

    stub_fault(stub, "query_no_route", EVERY_TIME);
    for (const char *const *fault = ARGS("no_json", "wrong_order", "truncate"); *fault != NULL; fault++)
        assert_stays_in_doubt(daemon, stub, *fault, *fault);
}
