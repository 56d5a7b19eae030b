/* However a listing finds its tasks, they are those that a plain query on the view finds, in its order. */
#include "test/support/support.h"

static struct daemon *start(void)
{
    return daemon_start("workers = 1\n[supplier.a]\nurl = http://127.0.0.1:1/\npaused = yes");
}

/* Tasks share creation times. Those that wait are due far in the future or are for the paused supplier, so
 * the daemon leaves them alone. Among the oldest are some of a kind, a reason and a state that later ones
 * lack. */
static void fill(struct database *database, int count)
{
    sql(database,
        "INSERT INTO taskwell.task (id, tenant, kind, target, draft, created_at, placed_at, finished_at, "
        "due_at,"
        "    state, reason, order_id, labels, fence, runs, priority, by_wall, doubtful, cancel_requested) "
        "SELECT 't' || n, CASE WHEN n %% 13 = 0 THEN 'other' ELSE 'default' END,"
        "    CASE WHEN n < 200 AND n %% 4 = 0 THEN 'fail'"
        "         ELSE (ARRAY['echo', 'deliver', 'deliver', 'command'])[1 + n %% 4] END,"
        "    (ARRAY['', 'a', 'b', 'a'])[1 + n %% 4], '{}', '2020-01-01Z'::timestamptz + n / 37 * interval '1 "
        "s',"
        "    now(), CASE WHEN state >= 'Succeeded' THEN '2020-01-01Z'::timestamptz"
        "        + (n / 37 + CASE WHEN n %% 11 = 0 THEN 1000 ELSE n %% 5 END) * interval '1 s' END,"
        "    CASE WHEN state = 'Queued' OR (state = 'Unknown' AND n %% 3 = 0) THEN '2999-01-01'::date END, "
        "state,"
        "    CASE WHEN n < 200 AND n %% 5 = 0 THEN 'early'"
        "         WHEN state <> 'Succeeded' THEN (ARRAY['slow', 'down'])[n %% 5] END,"
        "    CASE WHEN n < 0.82 * %d THEN 'bulk' ELSE 'o' || n / 4 END,"
        "    jsonb_build_object('age', CASE WHEN n < 0.82 * %d THEN 'old' ELSE 'new' END,"
        "                       'shop', (n %% 101)::text), 1, n %% 2, 0, false, false, false "
        "FROM generate_series(1, %d) n, LATERAL (SELECT coalesce((ARRAY[CASE WHEN n < 1500 THEN 'Queued' END,"
        "    'Unknown', 'Failed', 'Cancelled'])[n %% 7], 'Succeeded')::taskwell.state AS state) s;"
        "UPDATE taskwell.task SET trouble = taskwell.trouble(state::text, reason) WHERE reason IS NOT NULL"
        "    OR state <> 'Succeeded';"
        "INSERT INTO taskwell.late_finish SELECT DISTINCT date_trunc('minute', finished_at), created_at, "
        "tenant"
        "    FROM taskwell.task WHERE finished_at > created_at + taskwell.lateness();"
        "SELECT taskwell.enqueue(array_agg((due_at, created_at, taskwell.stage(state, runs), priority, "
        "by_wall,"
        "    tenant, kind, target, id, reason, tenant = 'default' AND kind = 'deliver' AND target = 'a'"
        "    AND state = 'Queued')::taskwell.place)) FROM taskwell.task WHERE due_at IS NOT NULL",
        count, count, count);
}

/* Two ran at once and two were claimed, so their records still say Queued. Three records have a reason. */
static void add_running(struct daemon *daemon)
{
    occupy_slot(daemon, "direct");
    occupy_slot(daemon, "saved");
    accept_task(daemon, "{'id': 'claimed', 'kind': 'wait', 'text': 'x', 'delay': '1ms'}");
    await_state(daemon, "claimed", "Running");
    accept_task(daemon, "{'id': 'restored', 'kind': 'wait', 'text': 'x', 'delay': '1ms'}");
    await_state(daemon, "restored", "Running");
    sql(daemon->database, "UPDATE taskwell.task SET reason = CASE id WHEN 'restored' THEN id ELSE 'slow' END,"
                          " trouble = state WHERE id IN ('claimed', 'saved', 'restored')");
}

static void assert_listed(const struct daemon *daemon, const char *query, const char *condition, int limit,
                          int pages)
{
    struct buffer ids = { 0 };
    const char *cursor = "";

    for (int page = 0; page < pages && cursor != NULL; page++) {
        struct reply *reply = get(daemon, "/tasks?limit=%d&%s%s", limit, query, cursor);

        assert_status(reply, 200);
        for (int i = 0; i < count_at(reply, "/tasks"); i++)
            buffer_printf(&ids, "%s%s", ids.size ? "\n" : "", at(reply, text("/tasks/%d/id", i)));
        cursor = same(at(reply, "/next"), "null") ? NULL : text("&cursor=%s", at(reply, "/next"));
    }

    const char *listed = keep(buffer_take(&ids));
    const char *expected = sql(daemon->database,
                               "SELECT id FROM taskwell.tasks WHERE tenant = 'default' AND %s ORDER BY "
                               "created_at DESC, id DESC LIMIT %d",
                               condition, limit * pages);
    cr_assert(same(listed, expected), "%s gave:\n%.300s\nand not:\n%.300s", query, listed, expected);
    if (limit > 1)
        assert_at(get(daemon, "/tasks?limit=1&count=true&%s", query), "/count",
                  sql(daemon->database,
                      "SELECT least(count(*), 10000) FROM taskwell.tasks WHERE tenant = 'default' AND %s",
                      condition));
}

STORY(listing, every_filter_pages_through_exactly_its_tasks)
{
    static const char *const filters[][2] = {
        { "", "true" },
        { "state=Succeeded", "state = 'Succeeded'" },
        { "state=Running", "state = 'Running'" },
        { "state=Running&kind=echo", "false" },
        { "state=Running&reason=slow", "id = 'saved'" },
        { "state=Queued", "state = 'Queued'" },
        { "state=Queued&reason=slow", "state = 'Queued' AND reason = 'slow'" },
        { "reason=restored", "reason = 'restored'" },
        { "state=Running&reason=restored", "state = 'Running' AND reason = 'restored'" },
        { "state=Unknown", "state = 'Unknown'" },
        { "state=Cancelled&to=b", "state = 'Cancelled' AND target = 'b'" },
        { "to=a", "kind = 'deliver' AND target = 'a'" },
        { "state=Queued&to=a", "state = 'Queued' AND kind = 'deliver' AND target = 'a'" },
        { "kind=command", "kind = 'command'" },
        { "reason=slow", "reason = 'slow'" },
        { "needs_person=true",
          "state = 'Unknown' AND (next_run_at IS NULL OR kind = 'command' OR target = 'b')" },
        { "needs_person=true&state=Failed", "false" },
        { "since=2020-01-01T00:00:30Z", "created_at >= '2020-01-01T00:00:30Z'" },
        { "finished_since=2020-01-01T00:00:50Z", "finished_at >= '2020-01-01T00:00:50Z'" },
        { "finished_since=2020-01-01T00:17:00Z&state=Failed&since=2020-01-01T00:00:10Z",
          "finished_at >= '2020-01-01T00:17:00Z' AND state = 'Failed'" },
        { "finished_since=2020-01-01T00:00:50Z&state=Queued", "false" },
        { "command=a", "kind = 'command'" },
        { "state=Unknown&reason=none", "state = 'Unknown' AND reason IS NULL" },
        { "order_id=o480", "order_id = 'o480'" },
        { "order_id=bulk&state=Failed", "order_id = 'bulk' AND state = 'Failed'" },
        { "label=shop:7", "labels ->> 'shop' = '7'" },
        { "label=age:old&kind=echo", "labels ->> 'age' = 'old' AND kind = 'echo'" },
        { "label=age:new&label=shop:0", "labels ->> 'age' = 'new' AND labels ->> 'shop' = '0'" },
    };
    struct daemon *daemon = start();

    fill(daemon->database, 2000);
    add_running(daemon);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        assert_listed(daemon, filters[i][0], filters[i][1], 1, 3);
        assert_listed(daemon, filters[i][0], filters[i][1], 97, 100);
    }
}

/* The latest 4,000 tasks hold no page of these. Over 20,000 are "old", which is too many to gather. */
STORY(listing, old_matches_are_gathered_or_found_by_walking_on)
{
    static const char *const filters[][2] = {
        { "label=age:old", "labels ->> 'age' = 'old'" },
        { "label=era:first", "labels ? 'era'" },
        { "label=era:first&since=2019-12-30T01:00:00Z",
          "labels ? 'era' AND created_at >= '2019-12-30T01:00Z'" },
        { "label=age:old&label=no:such", "false" },
        { "label=age:old&label=shop:7", "labels ->> 'age' = 'old' AND labels ->> 'shop' = '7'" },
        { "label=shop:7&to=a", "labels ->> 'shop' = '7' AND kind = 'deliver' AND target = 'a'" },
        { "order_id=bulk", "order_id = 'bulk'" },
        { "kind=fail", "kind = 'fail'" },
        { "kind=fail&finished_since=2020-01-01T00:15:00Z",
          "kind = 'fail' AND finished_at > '2020-01-01T00:15Z'" },
        { "reason=early", "reason = 'early'" },
        { "state=Queued", "state = 'Queued'" },
        { "state=Queued&to=b", "state = 'Queued' AND target = 'b'" },
        { "state=Queued&kind=fail&since=2020-01-01T00:00:02Z",
          "state = 'Queued' AND kind = 'fail' AND created_at >= '2020-01-01T00:00:02Z'" },
        { "state=Queued&label=shop:7", "state = 'Queued' AND labels ->> 'shop' = '7'" },
    };
    struct daemon *daemon = start();

    fill(daemon->database, 28000);
    sql(daemon->database, /* spread over periods of every length */
        "UPDATE taskwell.task SET labels = labels || '{\"era\": \"first\"}',"
        "    created_at = created_at - (substr(id, 2)::integer - 200) ^ 3 * interval '1 s'"
        " WHERE state = 'Succeeded' AND length(id) = 4 AND id > 't200'");
    add_running(daemon);
    for (size_t i = 0; i < COUNT_OF(filters); i++)
        assert_listed(daemon, filters[i][0], filters[i][1], 20, 3);
}

STORY(listing, an_admin_pages_through_all_tenants_whose_tasks_may_share_an_id_and_a_time)
{
    struct daemon *daemon = start();
    const char *cursor = "", *seen = "";

    sql(daemon->database,
        "SELECT taskwell.submit(json_build_object('id', id, 'text', 'x', 'delay', '1h'), tenant)"
        " FROM unnest('{a, b}'::text[]) id, unnest('{default, other}'::text[]) tenant;"
        "UPDATE taskwell.task SET created_at = now()");
    for (int i = 0; i < 4; i++) {
        struct reply *page = get(daemon, "/tasks?tenant=*&limit=1&count=true%s", cursor);

        assert_at(page, "/count", "4");
        seen = text("%s %s/%s", seen, at(page, "/tasks/0/tenant"), at(page, "/tasks/0/id"));
        cursor = text("&cursor=%s", at(page, "/next"));
    }
    cr_assert_str_eq(text("%s %s", seen, cursor), " other/b default/b other/a default/a &cursor=null");
    assert_at(get(daemon, "/summary?tenant=*"), "/open/1",
              quoted("{'tenant':'other','kind':'echo','state':'Queued','count':2,'needs_person':0,'"
                     "configured':false}"));
}

STORY(listing, the_summary_counts_what_the_view_shows)
{
    struct daemon *daemon = start();

    fill(daemon->database, 2000);
    add_running(daemon);
    assert_sql(
        daemon->database,
        sql(daemon->database,
            "SELECT tenant, kind, coalesce(target, '') COLLATE \"C\", state, reason, count(*),"
            "    count(*) FILTER (WHERE state = 'Unknown' AND next_run_at IS NULL) FROM taskwell.tasks "
            "WHERE tenant = 'default' AND finished_at IS NULL GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5"),
        "SELECT * FROM taskwell.summary('default')");
    assert_sql(daemon->database,
               sql(daemon->database, "SELECT count(*) FROM taskwell.tasks WHERE finished_at IS NULL"),
               "SELECT sum(tasks) FROM taskwell.summary(NULL)");
    assert_sql(
        daemon->database,
        sql(daemon->database,
            "SELECT count(*) FILTER (WHERE state = 'Queued'), count(*) FILTER (WHERE state = 'Unknown'),"
            "    count(*) FILTER (WHERE state = 'Unknown' AND next_run_at IS NULL) FROM taskwell.tasks"),
        "SELECT queued, unknown, needs_person FROM taskwell.count_open()");
}

STORY(listing, a_page_of_large_tasks_ends_early_and_the_next_goes_on)
{
    struct daemon *daemon = start();

    fill(daemon->database, 8);
    sql(daemon->database, "UPDATE taskwell.task SET result = repeat('x', 1000000)");
    cr_assert_eq(count_at(get(daemon, "/tasks"), "/tasks"), 5);
    assert_listed(daemon, "", "true", 50, 2);
}
