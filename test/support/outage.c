#include "test/support/outage.h"

#include "test/support/orders.h"

const char *outage_settings(const struct stub *stub)
{
    return text("[supplier.acme]\n%sretry_schedule =\nmax_sends = 1\nread_timeout = 10s\n", stub->supplier);
}

void outage_happen(const struct daemon *daemon, const struct stub *stub, int taken, int lost)
{
    stub_fault(stub, "drop_after_commit", taken);
    stub_fault(stub, "drop_before_commit", lost);
    stub_fault(stub, "query_down", 1000);
    for (int i = 1; i <= taken + lost; i++)
        place_order(daemon, text("o-%d", i), "acme");
    eventually(count_at(get(daemon, "/tasks?needs_person=true"), "/tasks") == taken + lost);
    stub_fault(stub, "query_down", 0);
    cr_assert_eq(stub_orders(stub, NULL), taken);
}

void outage_assert_cleared(const struct daemon *daemon, const struct stub *stub, int orders)
{
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == orders);
    for (int i = 1; i <= orders; i++)
        cr_assert_eq(stub_orders(stub, text("o-%d", i)), 1);
}

void outage_hide_orders(const struct stub *stub)
{
    stub_fault(stub, "drop_after_commit", 1000);
    stub_fault(stub, "query_down", 1000);
}

static void fail_as(const struct daemon *daemon, const char *id, const char *code)
{
    place_order(daemon, id, "acme");
    assert_at(await_state(daemon, id, "Failed"), "/error/code", code);
}

struct daemon *outage_with_failures(const struct stub *stub)
{
    struct mock *precheck = mock_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\nurl = %s/orders\nprecheck_url = %s/\n"
                                         "retry_schedule = 10ms\nmax_sends = 1\nunprocessed_statuses = 503\n",
                                         stub->url, precheck->url);

    mock_reply(precheck, 410, "{}");
    mock_reply(precheck, 200, "{}");
    stub_fault(stub, "unavailable", 1);
    fail_as(daemon, "withdrawn", "withdrawn");
    stub_fault(stub, "unavailable", 2);
    fail_as(daemon, "lost-1", "undelivered");
    stub_fault(stub, "reject", 1);
    fail_as(daemon, "rejected", "rejected");
    stub_fault(stub, "unavailable", 2);
    fail_as(daemon, "lost-2", "undelivered");

    stub_fault(stub, "wrong_order", 1);
    place_order(daemon, "abandoned", "acme");
    await_person(daemon, "abandoned");
    assert_status(resolve(daemon, "abandoned", "{'action': 'abandon', 'force': true}"), 200);
    return daemon;
}

void outage_assert_only_lost_retried(const struct stub *stub)
{
    cr_assert(stub_orders(stub, "lost-1") == 1 && stub_orders(stub, "lost-2") == 1 &&
                  stub_orders(stub, NULL) == 3,
              "%s", stub_ledger(stub)->body);
}
