/* The console's pages for flows, schedules, jobs and endpoints, in a real browser. */
#include "test/support/browser.h"
#include "test/support/endpoints.h"
#include "test/support/jobs.h"
#include "test/support/orders.h"

static void confirm(const struct browser *browser, const char *button)
{
    browser_click(browser, text("button[name=%s]", button));
    browser_click(browser, "button[name=go]");
    eventually(same(browser_evaluate(browser, "document.querySelector('#decision')"), "null"));
}

STORY(console, a_job_in_doubt_holds_back_its_flow_until_a_person_settles_it)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'pack', " JOB "}");
    accept_task(daemon, "{'id': 'ship', 'text': 'x', 'after': ['pack']}");
    accept_task(daemon, "{'id': 'refund', 'text': 'x', 'after': {'pack': 'failed'}}");
    assert_status(http(daemon, .method = "PUT", .path = "/schedules/yearly",
                       .body = quoted("{'cron': '0 12 15 6 *', 'task': {'text': 'x'}}")),
                  201);
    const char *token = take_job(daemon, "pack", "{'worker': 'web-1', 'lease': '1h'}");
    assert_status(report(daemon, "pack", token, RUNNING ", 'progress': {'done': 3, 'total': 4}"), 200);

    struct browser *browser = browser_open(text("%s/#/schedules", daemon->url));
    browser_expect(browser, ".ticks", "-06-1");
    confirm(browser, "pause");
    assert_at(get(daemon, "/schedules/yearly"), "/paused", "true");

    browser_type(browser, "#page", "/ship" ENTER);
    browser_expect(browser, "dl", "Waiting for\npack");
    browser_click(browser, ".flow a.running");
    browser_expect(browser, "dl", "Followed by\nrefund\nship");
    browser_expect(browser, ".timeline", "The worker web-1 took it");

    browser_type(browser, "#page", "5");
    confirm(browser, "pause");
    assert_at(get(daemon, "/queues"), "/queues/0/paused", "true");
    browser_click(browser, "a[href='#/queues/q']");
    browser_expect(browser, "[data-heading=Progress]", "\"done\":3");
    end_leases(daemon->database);

    /* A refusal keeps what was typed. */
    browser_click(browser, "button[name=confirm]");
    browser_type(browser, "input[name=reference]", "parcel-9");
    browser_evaluate(browser, "document.querySelector('[name=note]').value = 'x'.repeat(1025)");
    browser_click(browser, "button[name=go]");
    browser_expect(browser, "#decision", "up to 1024 bytes");
    browser_evaluate(browser, "document.querySelector('[name=note]').value = 'seen'");
    browser_click(browser, "button[name=go]");
    assert_at(await_state(daemon, "pack", "Succeeded"), "/result", "parcel-9");

    await_state(daemon, "ship", "Succeeded");
    browser_type(browser, "#page", "/pack" ENTER);
    browser_expect(browser, ".flow", "Cancelled: skipped");

    sql(daemon->database, "SELECT taskwell.submit(json_build_object('id', 'j' || n, 'kind', 'job', 'queue', "
                          "'q' || n, 'payload',"
                          " ARRAY[repeat('x', n * 200), 'the end'])) FROM generate_series(1, 102) n");
    browser_type(browser, "#page", "1");
    browser_expect(browser, "main", "And 2 tasks in 2 other groups.");
    browser_go(browser, text("%s/#/tasks/j102", daemon->url));
    browser_expect(browser, "#payload", "xxx");
    cr_assert_not(browser_shows(browser, "#payload", "the end"));
    browser_click(browser, "button[name=whole]");
    browser_expect(browser, "#payload", "the end");
    browser_close(browser);
}

STORY(console, a_disabled_endpoint_is_resumed_tested_and_sent_what_it_missed)
{
    receiver_start();
    struct daemon *daemon = daemon_start("workers = 1\n%s", with_secrets_key());

    add_endpoint(daemon, "berlin", "'account': 'cus_1'");
    add_endpoint(daemon, "paris", "'account': 'cus_2'");
    receiver_answers("berlin", 410);
    send_event(daemon, "e1", "'account': 'cus_1'");
    send_event(daemon, "e2", "'account': 'cus_2'");
    eventually(same(at(get(daemon, "/endpoints/berlin"), "/state"), "disabled"));
    assert_at(get(daemon, "/tasks?account=cus_1&count=true"), "/count", "2");
    assert_at(get(daemon, "/tasks?endpoint=paris&count=true"), "/count", "1");
    receiver_answers("berlin", 200);

    struct browser *browser = browser_open(text("%s/#/endpoints", daemon->url));
    browser_expect(browser, "table", "paris");
    browser_type(browser, "input[name=account]", "cus_1" ENTER);
    eventually(browser_shows(browser, "table", "Disabled") && !browser_shows(browser, "table", "paris"));
    browser_click(browser, "a[href='#/endpoints/berlin']");
    browser_expect(browser, "[data-heading='Latest reply']", "HTTP 410\nPOST /berlin");

    confirm(browser, "resume");
    browser_click(browser, "button[name=replay]");
    browser_type(browser, "input[name=since]", "1h" ENTER);
    eventually(same(accepted_bodies("berlin"), "\"e1\""));
    browser_expect(browser, "#decision", "is making the deliveries");
    browser_type(browser, "#decision h2", ESCAPE);
    confirm(browser, "test");
    browser_expect(browser, "table", "taskwell.test");
    eventually(received("berlin") == 3);
    cr_assert_eq(received("paris"), 1);
    browser_close(browser);
}

STORY(console, what_is_not_known_is_not_shown_as_known)
{
    struct daemon *daemon = daemon_start(
        "workers = 1\n[supplier.down]\nurl = http://127.0.0.1:%d/\nmax_sends = 1\n" ONE_ROUND, free_port());

    queue_orders(daemon, "o", 5, "down");
    eventually(rows_where(daemon->database, "state = 'Failed'") == 5);
    assert_at(supplier_named(daemon, "down"), "/health/sends", "down");
    sql(daemon->database,
        "UPDATE taskwell.task SET state = 'Unknown', trouble = 'Unknown', finished_at = NULL, progress = "
        "'%s' WHERE id = 'o1'",
        quoted("{'doubts': 1, 'log': [{'number': 1, 'action': 'send', 'started_at': '2027-01-01T00:00:00Z'},"
               " {'number': 37, 'action': 'query', 'sent': false, 'reason': 'connect_failed',"
               "  'started_at': '2027-01-01T00:00:00Z'}]}"));

    struct browser *browser = browser_open(text("%s/#/tasks/o1", daemon->url));
    browser_expect(browser, ".timeline", "35 attempts not kept: 2 to 36");
    browser_expect(browser, ".timeline", "Could not ask the supplier");
    cr_assert(browser_shows(browser, "main header", "Resend") &&
              !browser_shows(browser, "main header", "Ask again"));

    browser_type(browser, "#page", "1");
    browser_expect(browser, ".figure[href$=Unknown]", "1");
    browser_evaluate(browser,
                     "(window.pressed = document.querySelector('.figure[href$=Unknown] strong'), 0)");
    daemon_freeze(daemon);
    browser_expect(browser, "#trouble", "slow to answer");
    browser_expect(browser, ".figure[href$=Unknown]", "–");
    daemon_thaw(daemon);

    /* A figure changes in place, or a click that had begun on it would be lost. */
    cr_assert_str_eq(browser_evaluate(browser, "window.pressed.isConnected"), "true");
    browser_expect(browser, "main", "Was down; not called since");
    assert_at(supplier_named(daemon, "down"), "/health/sends", "unknown");
    browser_close(browser);
}

STORY(console, an_admin_pages_through_many_tenants_and_stops_a_bulk_action_and_lets_it_go_on)
{
    /* The first batch must wait for its locked task until Stop is pressed, however slow the browser is. */
    const char *settings = "workers = 1\ndb_timeout = 1m\n";

    for (int i = 10; i < 40; i++)
        settings = text("%s[tenant.t%d]\nadmin = yes\ntoken = file:%s\n", settings, i,
                        scratch_file(text("t%d", i), text("the-token-of-tenant-%d", i)));
    struct daemon *daemon = daemon_start("%s", settings);
    daemon->token = "the-token-of-tenant-10";

    /* The first twelve have nothing to show. */
    for (int i = 22; i < 40; i++)
        assert_status(post(daemon, text("/queues/of-t%d/pause?tenant=t%d", i, i), NULL), 200);
    struct browser *browser = browser_open(text("%s/#/queues", daemon->url));
    browser_type(browser, "#token", "the-token-of-tenant-10" ENTER);
    browser_expect(browser, "main", "of-t22");
    browser_click(browser, "#tenants a");
    browser_expect(browser, "#tenants", "Tenants 25 to 30 of 30");
    cr_assert(browser_shows(browser, "main", "of-t39") && !browser_shows(browser, "main", "of-t33"));

    browser_go(browser, text("%s/#/tasks?since=3 months", daemon->url));
    browser_expect(browser, "main", "must be an RFC 3339 time");

    /* The + of the offset is as people type it. */
    queue_tasks(daemon, "t", 101, "'text': 'x', 'delay': '1h'");
    struct reply *plan =
        post(daemon, "/bulk?since=2020-06-15T09:00:00+01:00", quoted("{'action': 'cancel'}"));
    assert_contains(plan->head, "201 Created");
    struct database *rival = lock_task(daemon->database, at(plan, "/groups/0/sample/0/id"));
    assert_status(post(daemon, text("/bulk/%s/start", at(plan, "/id")), NULL), 200);
    eventually(rows_where(daemon->database, "state = 'Cancelled'") > 0);
    browser_type(browser, "#page", "4");
    browser_expect(browser, "table", "created since 2020-06-1");
    browser_click(browser, "[data-row]");
    confirm(browser, "stop");
    sql(rival, "COMMIT");
    browser_expect(browser, "main header", "Stopped");
    browser_expect(browser, "#report", "1 still to do");
    confirm(browser, "start");
    browser_expect(browser, "#report", "101 cancelled");
    browser_close(browser);
}
