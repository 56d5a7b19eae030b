#include "test/support/outage.h"

#include "test/support/support.h"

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
        accept_task(daemon,
                    "{'id': 'o-%d', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o-%d', 'payload': "
                    "{'order_id': 'o-%d'}}",
                    i, i, i);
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
