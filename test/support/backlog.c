#include "test/support/backlog.h"

#include "test/support/orders.h"

const char *backlog_settings(const struct backlog *backlog, bool paused)
{
    return text("workers = 1\n%s\n[supplier.acme]\n%s" UNHURRIED
                "paused = %s\nkey_retention = forever\nretry_schedule = 50ms\n",
                backlog->server ? backlog->server : "", backlog->stub->supplier, paused ? "yes" : "no");
}

void schedule_orders(const struct daemon *daemon, const char *prefix, int count, const char *to)
{
    struct buffer lines = { 0 };

    for (int i = 1; i <= count; i++) {
        const char *id = text("%s%d", prefix, i);

        buffer_printf(&lines,
                      "{'id': '%s', 'kind': 'deliver', 'to': '%s', 'delay': '1ms', 'order_id': '%s',"
                      " 'payload': {'order_id': '%s'}}\n",
                      id, to, id, id);
    }
    cr_assert_eq(occurrences(post(daemon, "/batch", keep(buffer_take(&lines)))->body, "\"status\":202"),
                 count);
}

struct daemon *backlog_begin(const struct backlog *backlog, struct database *database)
{
    struct daemon *daemon = daemon_start_on(database, "%s", backlog_settings(backlog, true));

    schedule_orders(daemon, "wanted-", backlog->wanted, "acme");
    schedule_orders(daemon, "unwanted-", backlog->unwanted, "acme");
    return daemon;
}

static int64_t wanted_and_confirmed(struct database *database)
{
    return rows_where(database, "id LIKE 'wanted-%' AND state = 'Succeeded'");
}

void backlog_work_off(const struct backlog *backlog, struct daemon *daemon)
{
    for (int i = 1; i <= backlog->unwanted; i++)
        assert_at(cancel(daemon, text("unwanted-%d", i)), "/state", "Cancelled");
    daemon_configure(daemon, "%s", backlog_settings(backlog, false));
    daemon_reload(daemon);
    eventually(wanted_and_confirmed(daemon->database) == backlog->wanted);
    cr_assert_eq(stub_orders(backlog->stub, NULL), backlog->wanted);
}

void backlog_assert_held(const struct backlog *backlog, const struct daemon *daemon)
{
    struct database *database = daemon->database;

    eventually(
        rows_where(database, "id LIKE '%wanted-%' AND (state = 'Running' OR next_run_at IS NOT NULL)") == 0);
    int orders = stub_orders(backlog->stub, NULL);

    cr_assert_eq(orders, backlog->wanted, "the supplier has %d orders, not %d", orders, backlog->wanted);
    cr_assert_eq(wanted_and_confirmed(database), backlog->wanted);
    assert_sql(
        database, text("Unknown|restored|%d", backlog->unwanted),
        "SELECT state, reason, count(*) FROM taskwell.tasks WHERE id LIKE 'unwanted-%%' GROUP BY 1, 2");
    assert_ledger_agrees(database, backlog->stub);
}

void backlog_assert_not_held(const struct backlog *backlog, struct daemon *daemon)
{
    eventually(get(daemon, "/tasks/wanted-1")->status == 200 && get(daemon, "/readyz")->status == 200);
    backlog_work_off(backlog, daemon);
    cr_assert_eq(stub_count(backlog->stub, "GET", "/orders"), 0);
    cr_assert_eq(logged(daemon, "STORE_REWOUND"), 0);
}

void assert_ledger_agrees(struct database *database, const struct stub *stub)
{
    assert_sql(
        database, "",
        "WITH ledger AS (SELECT o ->> 'order_id' AS order_id, count(*) AS orders"
        "                  FROM json_array_elements($ledger$%s$ledger$::json -> 'orders') o GROUP BY 1),"
        "     tasks AS (SELECT order_id, bool_or(state = 'Succeeded') AS confirmed,"
        "                      bool_and(finished_at IS NOT NULL) AS closed"
        "                 FROM taskwell.tasks WHERE order_id IS NOT NULL AND target <> 'hook' GROUP BY 1)"
        " SELECT * FROM tasks FULL JOIN ledger USING (order_id)"
        "  WHERE orders > 1 OR closed AND confirmed <> (orders IS NOT NULL) LIMIT 20",
        stub_ledger(stub)->body);
}
