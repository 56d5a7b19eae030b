#include "test/support/orders.h"

#include "test/support/stage.h"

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

static void queue_with(const struct daemon *daemon, const char *prefix, int count, const char *to,
                       const char *more_payload)
{
    struct buffer drafts = { 0 };

    for (int i = 1; i <= count; i++) {
        const char *id = text("%s%d", prefix, i);

        buffer_printf(&drafts,
                      "{'id': '%s', 'kind': 'deliver', 'to': '%s', 'order_id': '%s', 'payload': {'order_id': "
                      "'%s'%s}}\n",
                      id, to, id, id, more_payload);
    }
    const struct reply *reply = post(daemon, "/batch", keep(buffer_take(&drafts)));

    for (int i = 0; i < count; i++)
        assert_at(reply, text("/results/%d/status", i), "202");
}

void queue_orders(const struct daemon *daemon, const char *prefix, int count, const char *to)
{
    queue_with(daemon, prefix, count, to, "");
}

void queue_faulty(const struct daemon *daemon, const char *prefix, int count, const char *to,
                  const char *fault)
{
    queue_with(daemon, prefix, count, to, text(", 'stub_fault': '%s'", fault));
}

struct reply *leave_in_doubt(const struct daemon *daemon, const struct stub *stub, const char *id,
                             const char *fault)
{
    stub_fault(stub, fault, 1);
    place_order(daemon, id, "acme");
    return await_person(daemon, id);
}

void change_settings(struct daemon *daemon, const char *format, ...)
{
    struct pids old = daemon_workers(daemon);

    daemon_configure(daemon, "%s", FORMATTED(format));
    daemon_reload(daemon);
    for (size_t i = 0; i < old.count; i++)
        eventually(!process_is_alive(old.items[i]));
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

struct reply *retry_task(const struct daemon *daemon, const char *id)
{
    return post(daemon, text("/tasks/%s/retry", id), NULL);
}

static bool is_at_rest(const struct reply *task)
{
    return !same(at(task, "/finished_at"), ABSENT) ||
           (same(at(task, "/state"), "Unknown") && same(at(task, "/next_run_at"), ABSENT));
}

struct reply *await_rest(const struct daemon *daemon, const char *id)
{
    struct reply *task;

    for (struct polling polling = polling_begin(PATIENCE); !is_at_rest(task = get(daemon, "/tasks/%s", id));)
        require(polling_pause(&polling), "task \"%s\" did not come to rest: %.3000s", id, task->body);
    return task;
}

struct reply *supplier_named(const struct daemon *daemon, const char *name)
{
    const struct reply *all = get(daemon, "/suppliers");

    for (int i = 0; i < count_at(all, "/suppliers"); i++)
        if (same(at(all, text("/suppliers/%d/name", i)), name))
            return reply_of(at(all, text("/suppliers/%d", i)));
    give_up("there is no supplier \"%s\" in: %d %.2000s", name, all->status, all->body);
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
