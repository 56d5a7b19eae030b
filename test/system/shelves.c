/* However a listing finds its tasks, they are those that a plain query on the view finds, in its order. */
#include "test/support/support.h"

/* Tasks share creation times, and all that wait are due far in the future, so the daemon leaves them alone.
 */
static void fill(struct database *database, int count)
{
    sql(database,
        "INSERT INTO taskwell.task (id, tenant, lane, draft, created_at, finished_at, due_at, detour, reason,"
        "    order_id, labels, fence, starts, priority, doubtful, cancel_requested) "
        "SELECT 't' || n, CASE WHEN n %% 13 = 0 THEN 'other' ELSE 'default' END,"
        "    (ARRAY['echo', 'deliver/a', 'deliver/b', 'command/a'])[1 + n %% 4], '{}',"
        "    '2020-01-01Z'::timestamptz + n / 37 * interval '1 second',"
        "    CASE WHEN state IN ('Succeeded', 'Failed', 'Cancelled') THEN now() END,"
        "    CASE WHEN state = 'Queued' OR (state = 'Unknown' AND n %% 3 = 0) THEN '2999-01-01'::date END,"
        "    nullif(state, 'Succeeded')::taskwell.detour,"
        "    CASE WHEN state <> 'Succeeded' THEN (ARRAY['slow', 'down'])[n %% 5] END,"
        "    CASE WHEN n < 0.9 * %d THEN 'bulk' ELSE 'o' || n / 4 END,"
        "    jsonb_build_object('age', CASE WHEN n < 0.9 * %d THEN 'old' ELSE 'new' END,"
        "                       'shop', (n %% 101)::text), 1, 0, 0, false, false "
        "FROM generate_series(1, %d) n, LATERAL (SELECT coalesce("
        "    (ARRAY['Queued', 'Unknown', 'Failed', 'Cancelled'])[n %% 7], 'Succeeded') AS state) s",
        count, count, count);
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
}

STORY(shelves, every_filter_pages_through_exactly_its_tasks)
{
    static const char *const filters[][2] = {
        { "", "true" },
        { "state=Succeeded", "state = 'Succeeded'" },
        { "state=Running", "state = 'Running'" },
        { "state=Running&kind=echo", "false" },
        { "state=Queued&to=a", "state = 'Queued' AND kind = 'deliver' AND target = 'a'" },
        { "kind=command", "kind = 'command'" },
        { "reason=slow", "reason = 'slow'" },
        { "needs_person=true", "state = 'Unknown' AND next_run_at IS NULL" },
        { "since=2020-01-01T00:00:30Z", "created_at >= '2020-01-01T00:00:30Z'" },
        { "order_id=o480", "order_id = 'o480'" },
        { "order_id=bulk&state=Failed", "order_id = 'bulk' AND state = 'Failed'" },
        { "label=shop:7", "labels ->> 'shop' = '7'" },
        { "label=age:old&kind=echo", "labels ->> 'age' = 'old' AND kind = 'echo'" },
        { "label=age:new&label=shop:0", "labels ->> 'age' = 'new' AND labels ->> 'shop' = '0'" },
    };
    struct daemon *daemon = daemon_start("workers = 1");

    fill(daemon->database, 2000);
    occupy_slot(daemon, "running1");
    occupy_slot(daemon, "running2");
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        assert_listed(daemon, filters[i][0], filters[i][1], 1, 3);
        assert_listed(daemon, filters[i][0], filters[i][1], 97, 100);
    }
}

STORY(shelves, a_label_too_common_for_its_index_is_found_by_walking_on)
{
    struct daemon *daemon = daemon_start("workers = 1");

    fill(daemon->database, 20000);
    assert_listed(daemon, "label=age:old", "labels ->> 'age' = 'old'", 1, 2);
    assert_listed(daemon, "label=age:old&label=no:such", "false", 1, 2);
}

STORY(shelves, the_summary_counts_what_the_view_shows)
{
    struct daemon *daemon = daemon_start("workers = 1");

    fill(daemon->database, 2000);
    occupy_slot(daemon, "running");
    assert_sql(
        daemon->database,
        sql(daemon->database,
            "SELECT concat_ws('/', kind, target) COLLATE \"C\", state, reason, count(*),"
            "    count(*) FILTER (WHERE state = 'Unknown' AND next_run_at IS NULL) FROM taskwell.tasks "
            "WHERE tenant = 'default' AND finished_at IS NULL GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"),
        "SELECT * FROM taskwell.summary('default')");
}

STORY(shelves, a_page_of_large_tasks_ends_early_and_the_next_goes_on)
{
    struct daemon *daemon = daemon_start("workers = 1");

    fill(daemon->database, 8);
    sql(daemon->database, "UPDATE taskwell.task SET result = repeat('x', 1000000)");
    cr_assert_eq(count_at(get(daemon, "/tasks"), "/tasks"), 5);
    assert_listed(daemon, "", "true", 50, 2);
}
