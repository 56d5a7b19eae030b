/* The console in a real browser. A browser is slow to start, so each story covers a whole visit. */
#include "test/support/browser.h"
#include "test/support/orders.h"
#include "test/support/outage.h"

#define MARKUP "<img src=x onerror=alert(1)>"

STORY(console, a_tenant_signs_in_and_sees_its_text_as_text_and_leaves_nothing_for_the_next)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_prepare(
        database_new(),
        "workers = 1\n[tenant.shop]\ntoken = file:%s\nsuppliers = acme\n[supplier.acme]\nurl = %s\n"
        "[tenant.rival]\ntoken = file:%s\n",
        scratch_file("token", "a-token-of-the-shop"), mock->url,
        scratch_file("rival", "a-token-of-the-rival"));

    mock_reply(mock, 422, "\033[2J" MARKUP);
    daemon->token = "a-token-of-the-shop";
    daemon_launch(daemon);
    accept_task(daemon,
                "{'id': '%s', 'kind': 'deliver', 'to': 'acme', 'order_id': '1', 'text': '%s',"
                " 'labels': {'payload': '%s', 'a:b': 'c'}, 'payload': {'2': 1.10, '1': "
                "[12345678901234567890123, {}], "
                "'x': '%s'}}",
                "%/#?" MARKUP, MARKUP, MARKUP, MARKUP);
    accept_task(daemon, "{'id': 'held" MARKUP "', 'kind': 'wait', 'text': 'x'}");

    struct browser *browser = browser_open(daemon->url);
    browser_type(browser, "#token", "wrong" ENTER);
    browser_expect(browser, "#sign-in[open]", "does not know that token");
    browser_type(browser, "#token", "a-token-of-the-shop" ENTER);
    browser_expect(browser, ".slots", "held" MARKUP);

    /* By keyboard: to the list, two rows down, and into that task. */
    eventually(rows_where(daemon->database, "state = 'Failed'") == 1);
    browser_type(browser, "body", "2");
    browser_expect(browser, "#results", "%/#?" MARKUP);
    browser_type(browser, "#page", "jj" ENTER);
    browser_expect(browser, "dl", "\\u001b[2J" MARKUP);
    cr_assert_str_eq(
        browser_evaluate(browser, "document.querySelector('#payload').textContent"),
        quoted("{\n  '2': 1.10,\n  '1': [\n    12345678901234567890123,\n    {}\n  ],\n  'x': '" MARKUP
               "'\n}"));
    cr_assert(browser_shows(browser, ".timeline", "HTTP 422"));
    cr_assert_str_eq(browser_evaluate(browser, "document.querySelectorAll('main img').length"), "0");

    /* Labels are found by their links, and as the page prints them. */
    browser_click(browser, "dl a[href*='label=a']");
    browser_type(browser, "input[name=label]:not([value^=a])", "payload: " MARKUP ENTER);
    eventually(same(browser_evaluate(browser, "document.querySelectorAll('[name=label]').length"), "3"));
    browser_expect(browser, "#results", "%/#?" MARKUP);

    /* A dialog does not outlive its page. */
    browser_type(browser, "#page", "/held" MARKUP ENTER);
    browser_click(browser, "button[name=cancel]");
    browser_back(browser);
    eventually(same(browser_evaluate(browser, "document.querySelector('#decision')"), "null"));

    /* Nor does a cancel, or anything else of this tenant, outlive its token. */
    browser_type(browser, "#page", "/held" MARKUP ENTER);
    browser_click(browser, "button[name=cancel]");
    browser_evaluate(browser, "(window.go = document.querySelector('[name=go]').form, 0)");
    daemon->token = "a-token-of-the-rival";
    accept_task(daemon, "{'id': 'held" MARKUP "', 'kind': 'wait', 'text': 'x'}");
    scratch_file("token", "a-new-token-of-the-shop");
    eventually(http(daemon, .path = "/status", .token = "a-token-of-the-shop")->status == 401);
    browser_evaluate(browser, "window.go.dispatchEvent(new Event('submit'))");
    browser_expect(browser, "#sign-in[open]", "does not know that token");
    cr_assert_not(browser_shows(browser, "body", "held"));
    browser_type(browser, "#token", "a-token-of-the-rival" ENTER);
    browser_expect(browser, "#who", "Signed in as rival");
    browser_expect(browser, ".slots", "held");
    cr_assert_eq(rows_where(daemon->database, "state = 'Running' AND NOT cancel_requested"), 2);
    browser_close(browser);
}

STORY(console, an_outage_is_cleared_by_a_forced_resend_that_outlives_its_tab_and_its_daemon)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_start("workers = 1\n%s", outage_settings(stub));

    outage_happen(daemon, stub, 1, 2);
    struct browser *browser = browser_open(text("%s/#/reconcile", daemon->url));
    browser_click(browser, "[data-reason=disconnected] button[name=query]");
    browser_type(browser, "input[name=note]", ENTER ENTER);
    browser_expect(browser, "#report", "1 confirmed");
    browser_expect(browser, "#report .unknown", "2 still in doubt (absent)");

    browser_type(browser, "#page", "3");
    browser_click(browser, "[data-reason=absent] button[name=resend]");
    browser_click(browser, "button[name=go]");
    browser_expect(browser, "#report", "2 refused: a resend could order twice");
    browser_click(browser, "button[name=consider-force]");
    browser_type(browser, "input[name=note]", "they said so" ENTER);
    cr_assert(browser_shows(browser, "#decision", "force 2"));
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 3);

    struct database *rival = lock_task(daemon->database, "o-3");
    browser_type(browser, "input[name=phrase]", "force 2" ENTER);
    browser_expect(browser, "h1", "Force resend");
    await_state(daemon, "o-2", "Succeeded");
    browser_reload(browser);
    browser_expect(browser, "main header", "Running");
    daemon_kill(daemon);
    browser_type(browser, "#page", "/o-2" ENTER);
    browser_expect(browser, "main", "could not be read: the daemon did not answer");
    browser_back(browser);

    sql(rival,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name LIKE 'taskwell %%'; UPDATE taskwell.bulk SET held_until = now(); COMMIT");
    daemon_launch(daemon);
    browser_expect(browser, "#report", "1 allowed to go again, and now succeeded");
    outage_assert_cleared(daemon, stub, 3);
    assert_contains(get(daemon, "/tasks/o-3")->body, "they said so");
    browser_close(browser);
}

/* Goes as far as the last key of a forced action on one task, alone or in bulk. */
static void prepare_force(const struct browser *browser, const char *action)
{
    browser_click(browser, text("button[name=%s]", action));
    browser_click(browser, "button[name=go]");
    browser_click(browser, "button[name=consider-force]");
    browser_type(browser, "input[name=phrase]", "force 1");
    browser_type(browser, "input[name=note]", "they said so");
}

/* Returns what the dialog then says, or "" if it has closed. */
static const char *force(const struct browser *browser)
{
    browser_click(browser, "button[name=force]");
    eventually(browser_shows(browser, "#decision", "refused as") ||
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
    assert_contains(said, "refused as stale");

    /* Nor does a bulk action that is begun afresh order again. */
    browser_go(browser, text("%s/#/reconcile", daemon->url));
    browser_click(browser, "[data-reason] button[name=resend]");
    browser_click(browser, "button[name=go]");
    browser_click(browser, "button[name=consider-force]");
    browser_expect(browser, "#decision", "1 skipped: stale");
    cr_assert_eq(stub_orders(stub, NULL), 1);

    /* Who has the timeline on the screen is warned, and may. */
    browser_go(browser, text("%s/#/tasks/o-1", daemon->url));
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
        force(browser);
        browser_expect(browser, "body", i == 0 ? "refused as stale" : "1 skipped: stale");
        assert_at(get(daemon, "/tasks/o-1"), "/delivery/outcome", "UNKNOWN");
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
    browser_expect(browser, "main", "Paused");

    browser_type(browser, "#page", "2");
    browser_click(browser, "a[href*='finished_since=1h']");
    browser_expect(browser, "#results", "5 tasks");
    browser_click(browser, "button[name=retry]");
    browser_expect(browser, "#decision", "1 skipped: withdrawn");
    browser_click(browser, "button[name=go]");
    browser_expect(browser, "#report", "2 retried, and now queued");
    assert_at(get(daemon, "/tasks"), "/tasks/0/id", "lost-2~retry");
    browser_back(browser);
    browser_click(browser, "button[name=retry]");
    browser_expect(browser, "#decision", "2 skipped: already retried");
    browser_click(browser, "#decision a[href$='/lost-1~retry']");
    browser_expect(browser, "dl", "Retry of");
    cr_assert_eq(stub_orders(stub, NULL), 1);

    browser_type(browser, "#page", "1");
    browser_click(browser, "button[name=resume]");
    browser_click(browser, "button[name=go]");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 2);
    outage_assert_only_lost_retried(stub);

    browser_type(browser, "#page", "/lost-1" ENTER);
    browser_expect(browser, "#standing", "The supplier has it");
    cr_assert_not(browser_shows(browser, "#standing", "Failed"));

    browser_type(browser, "#page", "1");
    accept_task(daemon, "{'id': 'later', 'delay': '1h', " ORDER_FOR("acme") "}");
    daemon_configure(daemon, "workers = 1");
    daemon_reload(daemon);
    browser_expect(browser, ".columns .stack", "Not configured");
    browser_close(browser);
}

/* HTTPS, a path prefix and two daemons that answer in turn. Returns the console's URL. */
static const char *start_front(const struct daemon *one, const struct daemon *other)
{
    int port = free_port(), probe;
    const char *settings =
        text("daemon off; master_process off; pid pid; events {}\n"
             "http { access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; "
             "uwsgi_temp_path t;"
             "  scgi_temp_path t; upstream both { random; server 127.0.0.1:%d; server 127.0.0.1:%d; }"
             "  map $request_uri $inner { ~^/ops/tasks(/.*)$ $1; }"
             "  server { listen 127.0.0.1:%d ssl; ssl_certificate cert; ssl_certificate_key key;"
             "    location /ops/tasks/ { proxy_pass http://both$inner; } } }",
             one->port, other->port, port);

    assert_exit(
        run_program(ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                         "-nodes", "-subj", "/CN=test", "-out", scratch("cert"), "-keyout", scratch("key")),
                    NULL),
        0);
    process_start(ARGS("/usr/sbin/nginx", "-e", "stderr", "-p", scratch(""), "-c",
                       scratch_file("nginx.conf", settings)),
                  scratch("nginx.log"));
    eventually((probe = socket_try(port)) >= 0);
    close(probe);
    return text("https://127.0.0.1:%d/ops/tasks/", port);
}

static void assert_fits(const struct browser *browser)
{
    cr_assert_str_eq(browser_evaluate(browser, "document.documentElement.scrollWidth <= innerWidth"), "true");
}

#define FOCUSED_IN_SIGHT                                                                                     \
    "(({top}) => top >= 0 && top < innerHeight && scrollY > 0 && document.activeElement.innerText)"          \
    "(document.activeElement.getBoundingClientRect())"

STORY(console, an_admin_works_across_tenants_on_a_phone_through_a_proxy_to_two_daemons)
{
    struct stub *stub = stub_start();
    const char *settings =
        text("workers = 1\n[tenant.shop]\ntoken = file:%s\nsuppliers = *\n[tenant.ops]\n"
             "token = file:%s\nadmin = yes\n[supplier.a]\n%s" UNHURRIED "[supplier.b]\n%spaused = yes\n",
             scratch_file("shop", "a-token-of-the-shop"), scratch_file("ops", "a-token-of-the-admin"),
             stub->supplier, stub->supplier);
    struct daemon *daemon = daemon_start("%s", settings);
    const char *front = start_front(daemon, daemon_start_on(daemon->database, "%s", settings));
    const char *id = text("inv/%s", repeated("7", 150));

    daemon->token = "a-token-of-the-admin";
    assert_status(post(daemon, "/suppliers/a/pause", NULL), 200);
    accept_task(daemon, "{'id': '%s', 'text': 'of the admin'}", id);
    daemon->token = "a-token-of-the-shop";
    queue_orders(daemon, "b", 20, "b");
    queue_orders(daemon, "a", 40, "a");
    accept_task(daemon, "{'id': '%s', 'kind': 'wait', 'text': 'of the shop'}", id);
    daemon->token = "a-token-of-the-admin";

    struct browser *browser = browser_open(front);
    browser_narrow(browser);
    browser_type(browser, "#token", "a-token-of-the-admin" ENTER);
    browser_expect(browser, "#who", "Signed in as ops (admin)");
    browser_expect(browser, ".figure[href$=Queued]", "60");
    browser_expect(browser, ".wide-first", "2 daemons");
    browser_click(browser, ".slots a");
    browser_expect(browser, "dl", "of the shop");
    assert_fits(browser);

    browser_go(browser, text("%s#/tasks?state=Queued", front));
    browser_click(browser, "a[rel=next]");
    browser_expect(browser, "a[rel=first]", "First page");
    browser_click(browser, "a[href*='/b1?']");
    browser_expect(browser, "h1", "b1");
    browser_back(browser);
    eventually(same(browser_evaluate(browser, FOCUSED_IN_SIGHT), "b1"));
    browser_reload(browser);
    eventually(same(browser_evaluate(browser, FOCUSED_IN_SIGHT), "b1"));
    assert_fits(browser);

    browser_type(browser, "input[name=to]", "b");
    browser_click(browser, "button[name=cancel]");
    browser_expect(browser, "#scope-words", "all tenants, state Queued, any supplier");
    browser_expect(browser, "#decision", "without searching");
    assert_status(post(daemon, "/suppliers/a/resume", NULL), 200);
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 41);
    browser_type(browser, "input[name=phrase]", "cancel 60" ENTER);
    browser_expect(browser, "#report .succeeded", "20 cancelled");
    browser_expect(browser, "#report .unknown", "40 had succeeded");
    cr_assert_eq(stub_orders(stub, NULL), 40);
    browser_click(browser, "#report .unknown .all");
    eventually(same(browser_evaluate(browser, "document.querySelectorAll('.card a.id').length"), "40"));

    browser_click(browser, "#scope option[value=ops]");
    browser_expect(browser, "main", "There is none");
    browser_type(browser, "#page", text("/%s" ENTER, id));
    browser_expect(browser, "dl", "of the admin");
    browser_close(browser);
}
