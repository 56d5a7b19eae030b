/* The console in a real browser. A browser is slow to start, so each story covers a whole visit. */
#include "test/support/browser.h"
#include "test/support/mock.h"
#include "test/support/outage.h"
#include "test/support/support.h"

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
