/* A query by order id may find the order of another task, and a reply without a key does not say whose it is.
 */
#include "test/support/callers.h"
#include "test/support/orders.h"

static void lose_request(struct mock *supplier)
{
    mock_add(supplier, .bytes = "", .then = THEN_CLOSE);
}

static struct daemon *start_shops(const struct mock *supplier)
{
    return daemon_start(
        "workers = 1\n%s%s[supplier.acme]\nurl = %s/orders\nquery_url = %s/orders/{order_id}\n" UNHURRIED
            ONE_ROUND,
        tenant_section("shop", "suppliers = acme"), tenant_section("rival", "suppliers = acme"),
        supplier->url, supplier->url);
}

STORY(namesakes, another_tenants_order_confirms_nothing)
{
    struct mock *supplier = mock_start();
    struct daemon *daemon = start_shops(supplier);
    const struct daemon *shop = as_tenant(daemon, "shop"), *rival = as_tenant(daemon, "rival");

    mock_reply(supplier, 201, confirmation("1042"));
    lose_request(supplier);
    mock_reply(supplier, 200, confirmation("1042"));
    place_order(rival, "1042", "acme");
    await_state(rival, "1042", "Succeeded");
    place_order(shop, "1042", "acme");

    struct reply *task = await_person(shop, "1042");

    assert_attempts(task, "send:disconnected query:mismatch query:mismatch query:mismatch");
    cr_assert_eq(occurrences(task->body, "S-1"), 0, "%s", task->body);
}

STORY(namesakes, neither_the_task_that_was_retried_nor_one_that_never_ran_is_a_namesake)
{
    struct mock *supplier = mock_start();
    const struct daemon *shop = as_tenant(start_shops(supplier), "shop");

    mock_reply(supplier, 422, "{}");
    lose_request(supplier);
    mock_reply(supplier, 200, confirmation("o"));
    accept_task(shop, "{'id': 'unsent', 'delay': '1h', " ORDER_FOR("acme") "}");
    assert_at(cancel(shop, "unsent"), "/state", "Cancelled");
    place_order(shop, "o", "acme");
    await_state(shop, "o", "Failed");
    assert_status(retry_task(shop, "o"), 202);

    struct reply *task = await_state(shop, "o~retry", "Succeeded");

    assert_attempts(task, "send:disconnected query");
    assert_at(task, "/result", "S-1");
}

STORY(namesakes, a_query_by_a_param_may_find_one_too)
{
    struct mock *supplier = mock_start();
    struct daemon *daemon = daemon_start(
        "[supplier.acme]\nurl = %s/orders\nquery_url = %s/orders/{param.ref}\n" UNHURRIED ONE_ROUND,
        supplier->url, supplier->url);
    const char *order = "'kind': 'deliver', 'to': 'acme', 'order_id': '7', 'params': {'ref': 'r7'}";

    mock_reply(supplier, 201, confirmation("7"));
    lose_request(supplier);
    mock_reply(supplier, 200, confirmation("7"));
    accept_task(daemon, "{'id': 'a', %s}", order);
    await_state(daemon, "a", "Succeeded");
    accept_task(daemon, "{'id': 'b', %s}", order);
    assert_attempts(await_person(daemon, "b"),
                    "send:disconnected query:mismatch query:mismatch query:mismatch");
}
