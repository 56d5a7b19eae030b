/* How fast a supplier is called: its Retry-After, and our `rate`. Only waits that are too short fail. */
#include <time.h>

#include "base/times.h"
#include "test/support/callers.h"
#include "test/support/orders.h"

static usec moment_at(const struct reply *reply, const char *pointer)
{
    usec moment = 0;

    cr_assert(moment_parse(span_of(at(reply, pointer)), &moment), "no time at %s in: %.2000s", pointer,
              reply->body);
    return moment;
}

static int calls_to(const struct stub *stub)
{
    return count_at(stub_requests(stub), "/requests");
}

static usec between_calls(const struct stub *stub, int first, int second)
{
    const struct reply *seen = stub_requests(stub);

    return moment_at(seen, text("/requests/%d/at", second)) - moment_at(seen, text("/requests/%d/at", first));
}

STORY(pace, retry_after_holds_back_the_suppliers_other_tasks_and_no_others)
{
    struct stub *stub = stub_start(), *healthy = stub_start();
    struct daemon *daemon =
        daemon_start("%s%s[supplier.acme]\n%s" UNHURRIED "[supplier.zen]\n%s" UNHURRIED,
                     tenant_section("shop", "suppliers = *"), tenant_section("other", "suppliers = *"),
                     stub->supplier, healthy->supplier);
    const struct daemon *shop = as_tenant(daemon, "shop");

    stub_fault_with(stub, "throttle", EVERY_TIME, "'retry_after': 60");
    queue_orders(shop, "o", 500, "acme");
    eventually(calls_to(stub) > 0);
    throughout(500 * MILLISECOND, calls_to(stub) <= 16);
    eventually(rows_where(daemon->database, "state = 'Running'") == 0);

    int calls = calls_to(stub);
    assert_at(place_order(as_tenant(daemon, "other"), "direct", "acme"), "/state", "Queued");
    place_order(shop, "elsewhere", "zen");
    await_confirmed(shop, healthy, "elsewhere");
    cr_assert_eq(calls_to(stub), calls);
}

STORY(pace, the_others_go_on_when_retry_after_is_over)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start(
        "[supplier.hook]\ncontract = webhook\nurl = %s/orders\nmax_concurrent = 1\n" UNHURRIED FEW_ROUNDS,
        stub->url);

    stub_fault_with(stub, "unavailable", 1, "'retry_after': 1");
    queue_orders(daemon, "o", 10, "hook");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 10);
    cr_assert_geq(between_calls(stub, 0, 1), SECOND);
    cr_assert_eq(stub_orders(stub, NULL), 10);
}

STORY(pace, retry_after_is_never_undercut_however_it_is_written)
{
    usec wanted = clock_wall() / SECOND * SECOND + 10 * MINUTE;
    time_t seconds = wanted / SECOND;
    char date[40];

    cr_assert(strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", gmtime(&seconds)) > 0);
    const char *const forms[] = { "600", "600.5", date, "99999999999999999999" };
    const char *settings = "";

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct mock *mock = mock_start();

        mock_add(mock, .bytes = text("HTTP/1.1 429 Later\r\nRetry-After: %s\r\nContent-Length: 0\r\n\r\n",
                                     forms[i]));
        settings = text("%s[supplier.s%zu]\nurl = %s\nmax_sends = 1\nretry_schedule = 1m\n" UNHURRIED,
                        settings, i, mock->url);
    }
    struct daemon *daemon = daemon_start("%s", settings);

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *name = text("s%zu", i);

        place_order(daemon, name, name);
        usec next = moment_at(await_state(daemon, name, "Queued"), "/next_run_at");
        cr_expect_geq(next, wanted, "undercut: %s", forms[i]);
        cr_expect_leq(next, clock_wall() + 30 * 60 * MINUTE, "beyond a day: %s", forms[i]);
    }
}

STORY(pace, rate_holds_back_the_query_that_follows_a_send)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("grace = 10ms\n[supplier.acme]\n%s" UNHURRIED "rate = 1/m", stub->supplier);

    stub_fault(stub, "drop_after_commit", 1);
    place_order(daemon, "a", "acme");
    eventually(calls_to(stub) > 0);
    throughout(SECOND, calls_to(stub) == 1);

    change_settings(daemon, "[supplier.acme]\n%s" UNHURRIED "rate = 1000/s", stub->supplier);
    await_confirmed(daemon, stub, "a");
}

STORY(pace, rate_counts_queries_controls_prechecks_and_resends)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\n%sprecheck_url = %s/orders/search/{key}\n" UNHURRIED QUICK_ROUNDS
                     "settle = 1ms\nrate = 2/s",
                     stub->supplier, stub->url);

    place_order(daemon, "earlier", "acme");
    await_confirmed(daemon, stub, "earlier");
    stub_fault(stub, "drop_before_commit", 1);
    place_order(daemon, "a", "acme");
    await_confirmed(daemon, stub, "a");

    /* The first call may have reached the stub late, so one pause is left out. */
    int calls = calls_to(stub);
    cr_assert_geq(calls, 5);
    cr_assert_geq(between_calls(stub, 0, calls - 1), (calls - 2) * 500 * MILLISECOND);
}

STORY(pace, a_new_rate_applies_at_once)
{
    static const char settings[] = "[supplier.acme]\n%s" UNHURRIED "rate = %s";
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start(settings, stub->supplier, "1/h");

    queue_orders(daemon, "o", 20, "acme");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 1);
    change_settings(daemon, settings, stub->supplier, "1000/s");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 20);

    change_settings(daemon, settings, stub->supplier, "1/h");
    queue_orders(daemon, "later", 20, "acme");
    throughout(300 * MILLISECOND, calls_to(stub) <= 21);
}
