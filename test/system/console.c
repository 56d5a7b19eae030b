/* The console in a real browser. A browser is slow to start, so each story covers a whole visit. */
#include "test/support/browser.h"
#include "test/support/orders.h"
#include "test/support/outage.h"

#define MARKUP "<img src=x onerror=alert(1)>"

STORY(console, a_tenant_signs_in_and_sees_its_text_as_text)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_prepare(
        database_new(),
        "workers = 1\n[tenant.shop]\ntoken = file:%s\nsuppliers = acme\n[supplier.acme]\nurl = %s\n",
        scratch_file("token", "a-token-of-the-shop"), mock->url);

    mock_reply(mock, 422, "\033[2J" MARKUP);
    daemon->token = "a-token-of-the-shop";
    daemon_launch(daemon);
    accept_task(daemon,
                "{'id': '%s', 'kind': 'deliver', 'to': 'acme', 'order_id': '1', 'text': '%s',"
                " 'labels': {'payload': '%s'}, 'payload': {'2': 1.10, '1': [12345678901234567890123, {}], "
                "'x': '%s'}}",
                "%/#?" MARKUP, MARKUP, MARKUP, MARKUP);
    accept_task(daemon, "{'id': 'held" MARKUP "', 'kind': 'wait', 'text': 'x'}");

    struct browser *browser = browser_open(daemon->url);
    browser_type(browser, "#token", "wrong" ENTER);
    eventually(browser_shows(browser, "#sign-in[open]", "does not know that token"));
    browser_type(browser, "#token", "a-token-of-the-shop" ENTER);
    eventually(browser_shows(browser, ".slots", "held" MARKUP));

    /* By keyboard: to the list, two rows down, and into that task. */
    eventually(rows_where(daemon->database, "state = 'Failed'") == 1);
    browser_type(browser, "body", "2");
    eventually(browser_shows(browser, "#results", "%/#?" MARKUP));
    browser_type(browser, "#page", "jj" ENTER);
    eventually(browser_shows(browser, "dl", "\\u001b[2J" MARKUP));
    cr_assert_str_eq(
        browser_evaluate(browser, "document.querySelector('#payload').textContent"),
        quoted("{\n  '2': 1.10,\n  '1': [\n    12345678901234567890123,\n    {}\n  ],\n  'x': '" MARKUP
               "'\n}"));
    cr_assert(browser_shows(browser, ".timeline", "HTTP 422"));
    cr_assert_str_eq(browser_evaluate(browser, "document.querySelectorAll('main img').length"), "0");

    browser_type(browser, "#page", "/held" MARKUP ENTER);
    browser_click(browser, "button[name=cancel]");
    browser_click(browser, "button[name=go]");
    eventually(browser_shows(browser, ".timeline", "Cancelled"));
    browser_close(browser);
}

STORY(console, an_outage_is_cleared_and_force_is_a_step_of_its_own)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%s", outage_settings(stub));

    outage_happen(daemon, stub, 1, 1);
    struct browser *browser = browser_open(text("%s/#/reconcile", daemon->url));
    browser_click(browser, "[data-reason=disconnected] button[name=query]");
    browser_click(browser, "button[name=go]");
    eventually(browser_shows(browser, "#decision", "2 tasks accepted"));
    browser_click(browser, "button[name=close]");

    eventually(count_at(get(daemon, "/tasks?needs_person=true&reason=absent"), "/tasks") == 1);
    browser_click(browser, "[data-reason=absent] button[name=resend]");
    browser_click(browser, "button[name=go]");
    eventually(browser_shows(browser, "#decision", "could order twice"));
    browser_click(browser, "button[name=consider-force]");
    browser_type(browser, "input[name=note]", "they said so" ENTER);
    cr_assert(browser_shows(browser, "#decision", "Type force 1"));
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 2);

    browser_type(browser, "input[name=phrase]", "force 1" ENTER);
    outage_assert_cleared(daemon, stub, 2);
    eventually(browser_shows(browser, "main", "Nothing is in doubt"));
    assert_contains(get(daemon, "/tasks")->body, "they said so");
    browser_close(browser);
}

/* Goes as far as the last key of a forced action on one task. */
static void prepare_force(const struct browser *browser, const char *action)
{
    browser_click(browser, text("button[name=%s]", action));
    browser_click(browser, "button[name=go]");
    browser_click(browser, "button[name=consider-force]");
    browser_type(browser, "input[name=note]", "they said so");
    browser_type(browser, "input[name=phrase]", "force 1");
}

/* Returns what the dialog then says, or "" if it has closed. */
static const char *force(const struct browser *browser)
{
    browser_click(browser, "button[name=force]");
    eventually(browser_shows(browser, "#decision", "outcome") ||
               same(browser_evaluate(browser, "document.querySelector('#decision')"), "null"));
    return browser_evaluate(browser, "document.querySelector('#decision')?.innerText ?? ''");
}

STORY(console, a_forced_resend_from_each_of_two_tabs_orders_once)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%s", outage_settings(stub));

    outage_happen(daemon, stub, 0, 1);
    outage_hide_orders(stub);
    struct browser *browser = browser_open(text("%s/#/tasks/o-1", daemon->url));
    const char *first = browser_tab(browser);
    prepare_force(browser, "resend");
    browser_new_tab(browser, text("%s/#/tasks/o-1", daemon->url));
    prepare_force(browser, "resend");
    force(browser);
    await_person(daemon, "o-1");

    browser_turn_to(browser, first);
    const char *said = force(browser);
    await_person(daemon, "o-1");
    cr_assert_eq(stub_orders(stub, NULL), 1);
    assert_contains(said, "1 task skipped as stale");

    /* Nor does a bulk action that is begun afresh order again. */
    browser_new_tab(browser, text("%s/#/reconcile", daemon->url));
    prepare_force(browser, "resend");
    assert_contains(force(browser), "1 task skipped as stale");
    cr_assert_eq(stub_orders(stub, NULL), 1);

    /* Who has the timeline on the screen is warned, and may. */
    browser_new_tab(browser, text("%s/#/tasks/o-1", daemon->url));
    prepare_force(browser, "resend");
    cr_assert(browser_shows(browser, "#decision", "was forced before"));
    force(browser);
    eventually(stub_orders(stub, NULL) == 2);
    browser_close(browser);
}

STORY(console, a_stale_tab_cannot_abandon_an_order_that_another_has_resent)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%skey_retention = forever\n", outage_settings(stub));

    outage_happen(daemon, stub, 0, 1);
    struct browser *browser = browser_open(text("%s/#/tasks/o-1", daemon->url));
    const char *stale[] = { browser_tab(browser), NULL };
    prepare_force(browser, "abandon");
    stale[1] = browser_new_tab(browser, text("%s/#/reconcile", daemon->url));
    prepare_force(browser, "abandon");

    stub_fault(stub, "accept_async", 1);
    stub_fault(stub, "query_down", 1000);
    browser_new_tab(browser, text("%s/#/tasks/o-1", daemon->url));
    browser_click(browser, "button[name=resend]");
    browser_click(browser, "button[name=go]");
    eventually(stub_orders(stub, NULL) == 1);
    await_person(daemon, "o-1");

    for (size_t i = 0; i < COUNT_OF(stale); i++) {
        browser_turn_to(browser, stale[i]);
        const char *said = force(browser);
        assert_at(get(daemon, "/tasks/o-1"), "/delivery/outcome", "UNKNOWN");
        assert_contains(said, "1 task skipped as stale");
    }
    browser_close(browser);
}

STORY(console, an_admin_pauses_a_supplier_and_retries_what_nobody_decided_against)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = outage_with_failures(stub);
    struct browser *browser = browser_open(daemon->url);

    browser_click(browser, "button[name=pause]");
    browser_click(browser, "button[name=go]");
    eventually(browser_shows(browser, "#decision", "It is paused"));
    browser_click(browser, "button[name=close]");
    eventually(browser_shows(browser, "main", "Paused"));

    const char *overview = browser_tab(browser);
    browser_new_tab(browser, text("%s/#/tasks?state=Failed", daemon->url));
    browser_click(browser, "button[name=retry]");
    eventually(browser_shows(browser, "#decision", "Skips 1 task: withdrawn"));
    browser_click(browser, "button[name=go]");
    eventually(browser_shows(browser, "#decision", "2 tasks accepted"));
    assert_at(get(daemon, "/tasks"), "/tasks/0/id", "lost-2~retry");
    browser_click(browser, "button[name=close]");
    browser_click(browser, "button[name=retry]");
    eventually(browser_shows(browser, "#decision", "Skips 2 tasks: retried already"));
    browser_click(browser, "button[name=close]");
    browser_click(browser, "a[href$='/lost-1']");
    browser_click(browser, "dl a[href$='/lost-1~retry']");
    eventually(browser_shows(browser, "dl", "Retry of"));
    cr_assert_eq(stub_orders(stub, NULL), 1);

    browser_turn_to(browser, overview);
    browser_click(browser, "button[name=resume]");
    browser_click(browser, "button[name=go]");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 2);
    outage_assert_only_lost_retried(stub);

    accept_task(daemon, "{'id': 'later', 'delay': '1h', " ORDER_FOR("acme") "}");
    daemon_configure(daemon, "workers = 1");
    daemon_reload(daemon);
    eventually(browser_shows(browser, "main", "Not configured"));
    browser_close(browser);
}
