/* Charge, then order, then mail, and refund if the order fails. The stub's ledger is the judge. */
#include "test/support/flows.h"

/* A kill uses up a round, so an order needs more rounds than there are kills. */
enum { KILLS = 6 };
#define AMPLE_ROUNDS "retry_schedule = 10ms, 10ms, 10ms, 10ms, 10ms, 10ms, 10ms\n"

static const struct scenario {
    const char *name, *charge_fault, *supplier, *order_fault;
    bool charged, ordered;
} scenarios[] = {
    { "well", "none", "acme", "none", true, true },
    { "declined", "reject", "acme", "none", false, false },
    { "rejected", "none", "acme", "reject", true, false },
    { "doubt-taken", "none", "blind", "drop_after_commit", true, true },
    { "doubt-lost", "none", "blind", "drop_before_commit", true, false },
};

static const char *step(const char *sale, const char *name, const char *to, const char *fault,
                        const char *more)
{
    return text("{'id': '%s-%s', 'kind': 'deliver', 'to': '%s', 'order_id': '%s-%s', %s"
                " 'payload': {'order_id': '%s-%s', 'stub_fault': '%s', 'charge': null}}",
                sale, name, to, sale, name, more, sale, name, fault);
}

static void check_out(struct database *user, const char *sale, const struct scenario *scenario)
{
    sql(user, "BEGIN");
    submit_by_sql(user, "%s", step(sale, "charge", "bank", scenario->charge_fault, ""));
    submit_by_sql(user, "%s",
                  step(sale, "order", scenario->supplier, scenario->order_fault,
                       text("'after': ['%s-charge'],", sale)));
    submit_by_sql(user, "%s", step(sale, "mail", "acme", "none", text("'after': ['%s-order'],", sale)));
    submit_by_sql(user, "%s",
                  step(sale, "refund", "bank", "none",
                       text("'after': {'%s-charge': 'succeeded', '%s-order': 'failed'}, 'fill': {'/charge': "
                            "'%s-charge'},",
                            sale, sale, sale)));
    sql(user, "COMMIT");
}

static int in_ledger(const struct stub *stub, const char *sale, const char *name)
{
    return stub_orders(stub, text("%s-%s", sale, name));
}

/* Settles each doubt as a person would, by the supplier's records. Returns true once no task is open. */
static bool settle_doubts(const struct daemon *daemon, const struct stub *stub)
{
    char *ids =
        text("%s", sql(daemon->database,
                       "SELECT id FROM taskwell.tasks WHERE state = 'Unknown' AND next_run_at IS NULL"));

    for (char *id; (id = strsep(&ids, "\n")) != NULL && *id != '\0';) {
        const char *sale = text("%.*s", (int)(strrchr(id, '-') - id), id);

        if (contains(id, "-order") || contains(id, "-charge"))
            cr_assert_eq(in_ledger(stub, sale, "refund") + in_ledger(stub, sale, "mail"), 0, "%s is in doubt",
                         id);
        assert_status(resolve(daemon, id,
                              stub_orders(stub, id) ? "{'action': 'confirm', 'reference': 'by hand'}"
                                                    : "{'action': 'abandon', 'force': true}"),
                      200);
    }
    return rows_where(daemon->database, "finished_at IS NULL") == 0;
}

static void run_checkouts(int batches, bool kills)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("workers = 2\n[supplier.bank]\n%skey_retention = forever\n" AMPLE_ROUNDS UNHURRIED
                     "[supplier.acme]\n%skey_retention = forever\n" AMPLE_ROUNDS UNHURRIED
                     "[supplier.blind]\nurl = %s/orders\n" AMPLE_ROUNDS UNHURRIED,
                     stub->supplier, stub->supplier, stub->url);
    struct database *user = database_session(daemon->database);

    for (int batch = 0; batch < batches; batch++) {
        for (size_t i = 0; i < COUNT_OF(scenarios); i++)
            check_out(user, text("%s%d", scenarios[i].name, batch), &scenarios[i]);
        if (kills) {
            int seen = stub_count(stub, "POST", "/orders");

            eventually(stub_count(stub, "POST", "/orders") > seen ||
                       rows_where(user, "started_at IS NULL AND reason IS NULL") == 0);
            daemon_kill(daemon);
            daemon_launch(daemon);
        }
    }
    eventually_within(2 * PATIENCE, settle_doubts(daemon, stub));

    for (int batch = 0; batch < batches; batch++) {
        for (const struct scenario *scenario = scenarios; scenario < scenarios + COUNT_OF(scenarios);
             scenario++) {
            const char *sale = text("%s%d", scenario->name, batch);
            int ordered = in_ledger(stub, sale, "order");

            /* A kill may keep an order from a supplier that cannot be asked, and the person then abandons it.
             */
            cr_assert(ordered == scenario->ordered ||
                          (kills && ordered == 0 && same(scenario->supplier, "blind")),
                      "%s", sale);
            cr_assert_eq(in_ledger(stub, sale, "charge"), scenario->charged, "%s", sale);
            cr_assert_eq(in_ledger(stub, sale, "mail"), ordered, "%s", sale);
            cr_assert_eq(in_ledger(stub, sale, "refund"), scenario->charged && !ordered, "%s", sale);
        }
    }
    if (!kills)
        cr_assert_eq(stub_count(stub, "POST", "/orders"), 13 * batches);
    await_no_leftovers(daemon->database);
}

STORY(checkout, each_way_makes_the_right_calls_once)
{
    run_checkouts(1, false);
}

STORY(checkout, so_it_does_with_kills_throughout)
{
    run_checkouts(KILLS, true);
}
