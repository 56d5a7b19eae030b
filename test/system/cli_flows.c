/* The client's commands for flows, schedules and jobs, and what it says of many tasks. */
#include "test/support/cli.h"
#include "test/support/jobs.h"
#include "test/support/orders.h"

#define submit_file(drafts, ...) run_program(ARGS(built("taskwell"), "submit", __VA_ARGS__), quoted(drafts))

STORY(cli, each_field_of_a_draft_has_its_flag)
{
    cr_assert_str_eq(
        output_of(taskwell("submit", "--id", "j", "--queue", "q", "--payload", "{\"a\": 1.50}", "--after",
                           "x:y", "--after", "z:failed", "--fill", "/a=x:y", "--sequence", "s", "--deadline",
                           "15m", "--idempotent", "--retry-schedule", "5s, 1m", "--dry-run"),
                  0),
        quoted(
            "{'id':'j','kind':'job','after':{'x:y':'succeeded','z':'failed'},'fill':{'/a':'x:y'},'queue':'q',"
            "'payload':{'a': "
            "1.50},'deadline':'15m','sequence':'s','idempotent':true,'retry_schedule':['5s','1m']}\n"));
    assert_prints(taskwell("submit", "--queue", "q", "--retry-schedule", "none", "--dry-run"),
                  "\"retry_schedule\":[]");
    assert_contains(
        complaint_of(taskwell("submit", "--queue", "q", "--retry-schedule", "soon", "--dry-run"), 1),
        "retry_schedule");
    assert_contains(complaint_of(taskwell("submit", "x", "--fill", "/a"), 2), "POINTER=ID");
}

STORY(cli, an_atomic_file_is_stored_whole_or_not_at_all)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));
    const char *good = "{'id': 'a', 'text': 'x'}\n{'id': 'b', 'text': 'x', 'after': ['a']}\n";
    struct outcome orphan =
        submit_file(text("%s{'id': 'c', 'text': 'x', 'after': ['nobody']}", good), "--atomic");

    assert_contains(complaint_of(orphan, 1), "line 3");
    assert_contains(orphan.out, "1 draft was refused, so none was stored");
    assert_contains(complaint_of(submit_file(text("%s{'id': 'c'", good), "--atomic", "--wait"), 1), "line 3");
    assert_contains(complaint_of(submit_file(repeated(good, 501), "--atomic"), 1),
                    "line 1001: --atomic takes at most");
    assert_exit(taskwell("submit", "x", "--atomic"), 2);
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
    assert_prints(submit_file(good, "--atomic", "--wait"), "2 succeeded");
}

STORY(cli, a_flow_is_drawn_with_what_waits_for_what)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    assert_exit(taskwell("submit", "x", "--id", "charge", "--wait"), 0);
    assert_exit(taskwell("submit", "--id", "order", "--queue", "q", "--after", "charge", "--sequence", "s"),
                0);
    assert_exit(taskwell("submit", "x", "--id", "mail", "--after", "order"), 0);
    assert_exit(taskwell("submit", "x", "--id", "refund", "--after", "charge", "--after", "order:failed"), 0);
    assert_exit(taskwell("submit", "x", "--id", "next", "--sequence", "s"), 0);
    const char *token = take_job(daemon, "order", NULL);

    assert_prints(taskwell("flow", "mail"), "charge Succeeded echo\n"
                                            "└─ order Running job q charge succeeded, its turn in s\n"
                                            " ├─ mail Queued (blocked) echo order succeeded\n"
                                            " └─ refund Queued (blocked) echo ");
    assert_prints(taskwell("get", "mail"), "state Queued (blocked)\nwaits for order\n");
    assert_prints(taskwell("get", "order"),
                  "Tasks that come after it:\nID STATE KIND TO CREATED DETAIL\nrefund Queued (blocked)");
    assert_prints(taskwell("list", "--after", "order", "--count"), "2\n");
    assert_prints(taskwell("sequences"), " order Running\n");
    assert_exit(taskwell("flow", "nobody"), 1);

    assert_status(report(daemon, "order", token, SUCCEEDED), 200);
    await_state(daemon, "refund", "Cancelled");
    assert_prints(taskwell("flow", "order"), "refund Cancelled (skipped)");
}

STORY(cli, a_schedule_is_put_shown_paused_and_deleted)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    setenv("TZ", "UTC", true);
    assert_prints(taskwell("schedules"), "no schedule");
    assert_prints(taskwell("schedule", "put", "a/b", "--cron", "30 2 * * *", "--time-zone", "Europe/Berlin",
                           "--queue", "q", "--overlap", "skip", "--paused"),
                  "if resumed ");
    assert_at(get(daemon, "/schedules/a%%2Fb"), "/task/kind", "job");
    assert_prints(taskwell("schedule", "get", "a/b", "--from", "2027-03-27T12:00:00Z"),
                  "2027-03-28 01:00:00.000 UTC");
    assert_contains(complaint_of(taskwell("schedule", "put", "x", "hello", "--cron", "61 * * * *"), 1),
                    "minute");
    assert_exit(taskwell("schedule", "put", "x", "hello", "--every", "1s", "--after", "y"), 2);
    assert_exit(taskwell("schedule", "a/b"), 2);

    assert_exit(taskwell("schedule", "put", "tick", "hello", "--every", "1s"), 0);
    eventually(contains(taskwell("schedule", "list").out, "Succeeded"));
    assert_prints(taskwell("schedule", "pause", "tick"), "paused yes");
    assert_prints(taskwell("schedule", "resume", "a/b"), "paused no");
    assert_prints(taskwell("schedule", "delete", "tick"), "is deleted");
    assert_exit(taskwell("schedule", "delete", "tick"), 1);
    assert_at(reply_of(output_of(taskwell("schedules", "--json"), 0)), "/name", "a/b");
}

STORY(cli, a_queue_shows_its_depth_workers_and_progress)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    accept_task(daemon, "{'id': 'a', " JOB "}");
    assert_status(report(daemon, "a", take_job(daemon, "a", "{'worker': 'web-1'}"),
                         RUNNING ", 'progress': {'page': 7}"),
                  200);
    queue_tasks(daemon, "j", 2, JOB);
    assert_prints(taskwell("queue", "pause", "q"), "is paused");
    assert_prints(taskwell("queues"), "\nq yes 2 ");
    cr_assert_eq(count_at(take(daemon, NULL), "/jobs"), 0);
    assert_prints(taskwell("queue", "get", "q"), "\nweb-1 ");
    assert_prints(taskwell("queue", "get", "q"), " {\"page\": 7}\n");
    assert_prints(taskwell("get", "a"), "worker web-1\nprogress {\"page\": 7}\n");
    assert_prints(taskwell("queue", "resume", "q"), "no longer paused");
    assert_contains(complaint_of(taskwell("queue", "get", "typo"), 1), "has no open job");
    assert_prints(taskwell("cancel", "--queue", "q", "--state", "queued"), "2 cancelled");
}

STORY(cli, a_change_says_what_became_of_each_task)
{
    struct daemon *daemon = aimed_at(daemon_start("workers = 1"));

    queue_tasks(daemon, "t", 3, "'text': 'x', 'delay': '1h', 'labels': {'a:b': 'c', 'shop': 'berlin'}");
    assert_prints(taskwell("list", "--label", "shop: berlin", "--label", "a:b: c", "--count"), "3\n");
    assert_prints(taskwell("cancel", "--all", "--dry-run"), "Would ask to cancel 3 tasks");

    /* One ends between the plan and its start. */
    const char *plan = at(post(daemon, "/bulk", "{'action': 'cancel'}"), "/id");
    accept_task(daemon, "{'id': 'job', " JOB "}");
    const char *late = at(post(daemon, "/bulk", "{'action': 'cancel'}"), "/id");
    assert_status(report(daemon, "job", take_job(daemon, "job", NULL), SUCCEEDED), 200);
    assert_contains(complaint_of(taskwell("bulk", "resume", late), 1), "never started");
    assert_prints(taskwell("bulk", "get", late), "planned");
    cr_assert_lt(post(daemon, text("/bulk/%s/start", late), NULL)->status, 300);
    const char *said = output_of(taskwell("bulk", "resume", late), 0);
    assert_contains(said, "3 cancelled\n    t3, t2, t1\n");
    assert_contains(said, "1 had succeeded\n    job\n");
    assert_prints(taskwell("bulk", "get", late, "--all"), "job had succeeded\n");
    assert_prints(taskwell("bulk"), text("\n%s cancel no done 4 ", late));
    assert_prints(taskwell("bulk", "get", plan), "planned");
    assert_prints(taskwell("cancel", "job"), "job Succeeded");
    assert_prints(taskwell("cancel", "job", "t1"), "1 had succeeded\n");

    assert_at(reply_of(output_of(taskwell("retry", "--state", "cancelled", "--limit", "1", "--json"), 0)),
              "/id", "t1~retry");
    assert_contains(complaint_of(taskwell("retry", "t1"), 0), "retried before");
    const char *both = output_of(taskwell("retry", "t1", "t2", "nobody", "--json"), 1);
    cr_assert(contains(both, "t1~retry") && contains(both, "t2~retry") && contains(both, "not_found"), "%s",
              both);
    assert_prints(taskwell("retry", "--state", "cancelled"), "t1 as t1~retry");
    assert_prints(taskwell("list", "--finished-since", "1h", "--state", "cancelled", "--count"), "3\n");
}

STORY(cli, an_order_is_shown_with_how_it_stands_now)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = aimed_at(daemon_with_stub(stub, ONE_ROUND));

    stub_fault(stub, "reject", 1);
    accept_task(daemon, "{'id': 'a', " ORDER_FOR("acme") "}");
    await_state(daemon, "a", "Failed");
    assert_exit(taskwell("retry", "a"), 0);
    await_state(daemon, "a~retry", "Succeeded");
    assert_prints(taskwell("get", "a"), "newest first:\nID STATE KIND TO CREATED DETAIL\na~retry Succeeded");
    assert_contains(squeezed(output_of(taskwell("get", "o"), 1)), "a~retry Succeeded");
}

STORY(cli, an_admin_sees_and_changes_all_tenants_at_once)
{
    setenv("OPS", "token-of-the-operators", true);
    setenv("SHOP", "token-of-the-one-shop", true);
    struct daemon *daemon = aimed_at(daemon_start(
        "workers = 1\n[tenant.ops]\ntoken = env:OPS\nadmin = yes\n[tenant.shop]\ntoken = env:SHOP"));

    daemon->token = getenv("SHOP");
    queue_tasks(daemon, "t", 1, "'text': 'x', 'delay': '1h'");
    setenv("TASK_TOKEN", getenv("OPS"), true);
    assert_prints(taskwell("list", "--tenant", "*"), "\nshop t1 Queued");
    assert_prints(taskwell("summary", "--tenant", "*"), "\nshop echo Queued 1 0");
    assert_at(reply_of(output_of(taskwell("cancel", "--all", "--tenant", "*", "--json"), 0)), "/state",
              "Cancelled");
}
