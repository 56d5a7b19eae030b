#include "test/support/orders.h"

struct daemon *daemon_with_stub(const struct stub *stub, const char *settings)
{
    return daemon_start("workers = 1\n[supplier.acme]\n%s%s", stub->supplier, settings);
}

struct reply *place_order(const struct daemon *daemon, const char *id, const char *to)
{
    struct reply *reply =
        submit(daemon,
               "{'id': '%s', 'kind': 'deliver', 'to': '%s', 'order_id': '%s', 'payload': {'order_id': '%s'}}",
               id, to, id, id);

    assert_status(reply, 202);
    return reply;
}

const char *confirmation(const char *id)
{
    return text("{'status': 'confirmed', 'order_id': '%s', 'supplier_order_id': 'S-1'}", id);
}

struct reply *await_person(const struct daemon *daemon, const char *id)
{
    struct reply *task;

    eventually(same(at(task = await_state(daemon, id, "Unknown"), "/next_run_at"), ABSENT));
    assert_at(task, "/delivery/outcome", "UNKNOWN");
    return task;
}

struct reply *resolve(const struct daemon *daemon, const char *id, const char *body)
{
    return post(daemon, text("/tasks/%s/resolve", id), body);
}

const char *attempts_of(const struct reply *task)
{
    struct buffer out = { 0 };

    for (int i = 0; i < count_at(task, "/delivery/attempts"); i++) {
        const char *reason = at(task, text("/delivery/attempts/%d/reason", i));

        buffer_printf(&out, "%s%s", i > 0 ? " " : "", at(task, text("/delivery/attempts/%d/action", i)));
        if (!same(reason, ABSENT))
            buffer_printf(&out, ":%s", reason);
    }
    return keep(buffer_take(&out));
}

struct reply *await_confirmed(const struct daemon *daemon, const struct stub *stub, const char *id)
{
    struct reply *task = await_state(daemon, id, "Succeeded"), *ledger = stub_ledger(stub);
    const char *order_id = at(task, "/order_id");

    assert_at(task, "/delivery/outcome", "CONFIRMED");
    cr_assert_eq(stub_orders(stub, order_id), 1, "%s", ledger->body);
    for (int i = 0; i < count_at(ledger, "/orders"); i++) {
        if (same(at(ledger, text("/orders/%d/order_id", i)), order_id)) {
            assert_at(ledger, text("/orders/%d/idempotency_key", i), at(task, "/delivery/key"));
            assert_at(ledger, text("/orders/%d/supplier_order_id", i), at(task, "/result"));
        }
    }
    return task;
}
