#include "test/support/support.h"

static const char *ids_of(const struct reply *page)
{
    const char *ids = "";

    assert_status(page, 200);
    for (int i = 0; i < count_at(page, "/tasks"); i++)
        ids = text("%s%s%s", ids, i > 0 ? " " : "", at(page, text("/tasks/%d/id", i)));
    return ids;
}

static void order(const struct daemon *daemon, const char *id, const char *to, const char *more)
{
    accept_task(
        daemon,
        "{'id': '%s', 'kind': 'deliver', 'to': '%s', 'order_id': 'o %s', 'payload': {'order_id': 'o %s'}%s}",
        id, to, id, id, more);
}

STORY(api_list, dependents_children_and_tasks_that_finished_long_after_they_were_made)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'old', 'text': 'x', 'delay': '1h'}");
    accept_task(daemon, "{'id': 'other', 'text': 'x', 'delay': '1h'}");
    accept_task(daemon, "{'id': 'next', 'text': 'x', 'after': ['old']}");
    cr_assert_str_eq(ids_of(get(daemon, "/tasks?reason=blocked")), "next");
    cr_assert_str_eq(ids_of(get(daemon, "/tasks?state=Queued&reason=none")), "other old");

    sql(daemon->database,
        "UPDATE taskwell.task SET created_at = created_at - interval '9 days' WHERE id = 'old'");
    const char *since = at(cancel(daemon, "old"), "/finished_at");
    await_state(daemon, "next", "Cancelled");
    assert_status(post(daemon, "/tasks/old/retry", NULL), 202);
    cr_assert_str_eq(ids_of(get(daemon, "/tasks?state=Cancelled&finished_since=%s", since)), "next old");
    cr_assert_str_eq(ids_of(get(daemon, "/tasks?after=old~retry")), "next");
    cr_assert_str_eq(ids_of(get(daemon, "/tasks?parent=old")), "old~retry");
    assert_problem(get(daemon, "/tasks?to=a&queue=b"), 400, "invalid_request");

    sql(daemon->database, "SELECT taskwell.prune_late_finishes('infinity', 9)");
    assert_sql(daemon->database, "1", "SELECT count(*) FROM taskwell.late_finish");
    sql(daemon->database,
        "DELETE FROM taskwell.task WHERE id = 'old'; SELECT taskwell.prune_late_finishes('infinity', 9)");
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.late_finish");
}

STORY(api_list, every_filter_and_the_summary)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\nurl = %s/orders\nretry_schedule =\n"
                                         "[supplier.zen]\n%s",
                                         stub->url, stub->supplier);

    accept_task(daemon, "{'id': 'e', 'text': 'x', 'labels': {'shop': 'north', 'tier': 'a:b'}}");
    accept_task(daemon, "{'id': 'f', 'kind': 'fail', 'text': 'x', 'labels': {'shop': 'north'}}");
    accept_task(daemon, "{'id': 'w', 'kind': 'wait', 'text': 'x', 'labels': {'shop': 'south'}}");
    stub_fault(stub, "drop_after_commit", 1);
    order(daemon, "u", "acme", "");
    const char *since = at(await_state(daemon, "u", "Unknown"), "/created_at");
    order(daemon, "q", "zen", ", 'delay': '1h'");
    await_state(daemon, "e", "Succeeded");
    await_state(daemon, "f", "Failed");

    const char *const cases[][2] = {
        { "", "q u w f e" },
        { "state=Succeeded", "e" },
        { "state=Failed", "f" },
        { "state=running", "w" },
        { "state=Queued", "q" },
        { "state=Unknown", "u" },
        { "state=Cancelled", "" },
        { "kind=deliver", "q u" },
        { "kind=echo", "e" },
        { "to=zen", "q" },
        { "to=%25", "" },
        { "to=zen&kind=echo", "" },
        { "order_id=o+u", "u" },
        { "order_id=%27%3B--", "" },
        { "label=shop:north", "f e" },
        { "label=shop:north&label=tier:a:b", "e" },
        { "label=shop:north&state=Failed", "f" },
        { "reason=disconnected", "u" },
        { "needs_person=true", "u" },
        { text("since=%s", since), "q u" },
        { "since=9999-12-31T23:59:59Z", "" },
        { "limit=2", "q u" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_str_eq(ids_of(get(daemon, "/tasks?%s", cases[i][0])), cases[i][1], "%s", cases[i][0]);
    assert_problem(get(daemon, "/tasks?status=Failed"), 400, "invalid_request");

    struct reply *summary = get(daemon, "/summary");
    cr_assert_eq(count_at(summary, "/open"), 3, "%s", summary->body);
    assert_contains(summary->body, quoted("{'kind':'wait','state':'Running','count':1,'needs_person':0}"));
    assert_contains(summary->body, quoted("{'kind':'deliver','to':'zen','state':'Queued',"));
    assert_contains(
        summary->body,
        quoted("'to':'acme','state':'Unknown','reason':'disconnected','count':1,'needs_person':1}"));

    daemon_configure(daemon, "workers = 1\n[supplier.acme]\n%s", stub->supplier);
    daemon_reload(daemon);
    eventually(occurrences(get(daemon, "/summary")->body, "\"configured\":false") == 1);
}

STORY(api_list, pages_miss_and_repeat_nothing_while_tasks_come_and_change)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *seen = " ", *cursor = "";
    int pages = 0;

    /* With one creation time, only the id can order them. */
    sql(daemon->database,
        "SELECT taskwell.submit(json_build_object('id', 'é' || n, 'kind', (ARRAY['echo', 'fail'])[n %% 2 + "
        "1],"
        "                                         'text', 'x', 'delay', '1h')) FROM generate_series(1, 60) n;"
        "UPDATE taskwell.task SET created_at = now() - interval '1 hour'");
    cr_assert_eq(count_at(get(daemon, "/tasks"), "/tasks"), 50);
    for (struct reply *page = NULL; page == NULL || !same(at(page, "/next"), "null"); pages++) {
        page = get(daemon, "/tasks?limit=6%s", cursor);
        seen = text("%s%s ", seen, ids_of(page));
        cursor = text("&cursor=%s", at(page, "/next"));
        accept_task(daemon, "{'id': 'new%d', 'text': 'x'}", pages);
        assert_status(cancel(daemon, text("é%d", 5 * pages + 1)), 200);
    }
    cr_assert_eq(pages, 10);
    cr_assert_not(contains(seen, "new"));
    for (int n = 1; n <= 60; n++)
        cr_assert_eq(occurrences(seen, text(" é%d ", n)), 1, "%d in%s", n, seen);
}
