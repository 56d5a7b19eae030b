/* The requests about schedules, and when their ticks fall. */
#include "test/support/schedules.h"

#define YEARLY "'cron': '@yearly', 'task': {'text': 'x'}"

/* The first ticks after `from`, each cut to the length of the first one expected. */
static void assert_ticks(const struct daemon *daemon, const char *timing, const char *from,
                         const char *expected)
{
    const char *shown = "";
    struct reply *put = put_schedule(daemon, "s", "{%s, 'paused': true, 'task': {'text': 'x'}}", timing);
    struct reply *read = get(daemon, "/schedules/s?from=%s", from);

    cr_assert(put->status / 100 == 2 && count_at(read, "/next") == 5, "%s: %s", timing, put->body);
    for (int i = 0; i <= occurrences(expected, " "); i++)
        shown = text("%s%s%.*s", shown, i > 0 ? " " : "", (int)strcspn(expected, " "),
                     at(read, text("/next/%d", i)));
    cr_expect(same(shown, expected), "%s from %s: %s", timing, from, shown);
}

#define IN(zone, line) "'cron': '" line "', 'time_zone': '" zone "'"

STORY(schedules, ticks_follow_the_calendar_and_both_changes_of_the_clocks)
{
    static const char *const cases[][3] = {
        { "'every': '90m'", "2027-01-01T00:00:00Z", "2027-01-01T01:30 2027-01-01T03:00" },
        { "'every': '7d'", "2027-01-01T00:00:00%2B02:00", "2027-01-07T00:00 2027-01-14T00:00" },
        { "'every': 1.5", "1970-01-01T00:00:00Z", "1970-01-01T00:00:01.5 1970-01-01T00:00:03.0" },
        { "'cron': '59 23 L * *'", "2028-01-31T23:58:59.9Z",
          "2028-01-31T23:59 2028-02-29T23:59 2028-03-31T23:59" },
        { "'cron': '0 0 29 2 *'", "2096-02-29T00:00:00Z", "2104-02-29 2108-02-29" },
        { "'cron': '0 0 29 2 */7'", "2060-03-01T00:00:00Z", "2088-02-29 2128-02-29" },
        { "'cron': '0 0 13 * FRI'", "2027-01-02T00:00:00Z", "2027-01-08 2027-01-13 2027-01-15" },
        { IN("Asia/Kathmandu", "@daily"), "2027-01-01T00:00:00Z", "2027-01-01T18:15" },
        { IN("cet", "0 12 1 1,7 *"), "2027-01-01T00:00:00Z", "2027-01-01T11:00 2027-07-01T10:00" },

        { IN("Europe/Berlin", "30 2 * * *"), "2027-03-27T00:00:00Z",
          "2027-03-27T01:30 2027-03-28T01:00 2027-03-29T00:30" },
        { IN("Europe/Berlin", "30 2 * * *"), "2027-03-28T00:59:59Z", "2027-03-28T01:00 2027-03-29T00:30" },
        { IN("Europe/Berlin", "0,30 2,3 * * *"), "2027-03-28T00:00:00Z",
          "2027-03-28T01:00 2027-03-28T01:30 2027-03-29T00:00" },
        { IN("Europe/Berlin", "30 2 * * *"), "2027-10-30T12:00:00Z", "2027-10-31T00:30 2027-11-01T01:30" },
        { IN("Europe/Berlin", "30 2 * * *"), "2027-10-31T01:10:00Z", "2027-11-01T01:30" },
        { IN("Europe/Berlin", "30 * * * *"), "2027-03-28T00:00:00Z", "2027-03-28T00:30 2027-03-28T01:30" },
        { IN("Europe/Berlin", "30 * * * *"), "2027-10-31T00:00:00Z",
          "2027-10-31T00:30 2027-10-31T01:30 2027-10-31T02:30" },
        { IN("America/New_York", "30 2 * * *"), "2027-03-14T00:00:00Z", "2027-03-14T07:00 2027-03-15T06:30" },
        { IN("America/New_York", "30 1 7 11 *"), "2027-01-01T00:00:00Z",
          "2027-11-07T05:30 2028-11-07T06:30" },
        { IN("Australia/Lord_Howe", "15 2 * * *"), "2023-09-30T00:00:00Z",
          "2023-09-30T15:30 2023-10-01T15:15" },
        { IN("America/Sao_Paulo", "@daily"), "2018-11-03T12:00:00Z", "2018-11-04T03:00 2018-11-05T02:00" },
        { IN("Pacific/Apia", "0 12 * * *"), "2011-12-29T12:00:00Z",
          "2011-12-29T22:00 2011-12-30T10:00 2011-12-30T22:00" },
    };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_ticks(daemon, cases[i][0], cases[i][1], cases[i][2]);
    cr_assert_eq(count_at(get(daemon, "/schedules/s?from=0001-01-01T00:00:00Z"), "/next"), 5);
    cr_assert_eq(count_at(get(daemon, "/schedules/s?from=9999-12-31T00:00:00Z"), "/next"), 1);
}

/* The oracle walks through every quarter of an hour around a change, and remembers the highest reading. */
STORY(schedules, the_search_for_a_tick_agrees_with_a_walk_through_the_days)
{
    struct database *database = database_new();

    assert_sql(
        database, "t|0",
        "WITH scene AS ("
        "  SELECT row_number() OVER () AS n, day::timestamptz, "
        "         (NULL, zone, minutes, hours, -1, -1, weekdays, false)::taskwell.timing AS t"
        "    FROM (VALUES ('Europe/London', '2023-03-26Z'), ('Europe/London', '2023-10-29Z'),"
        "                 ('America/Havana', '2023-03-12Z'), ('America/Havana', '2023-11-05Z'),"
        "                 ('Australia/Lord_Howe', '2023-04-02Z'), ('Australia/Lord_Howe', '2023-10-01Z'),"
        "                 ('Antarctica/Troll', '2023-03-26Z'), ('Antarctica/Troll', '2023-10-29Z'),"
        "                 ('America/Santiago', '2023-04-02Z'), ('Pacific/Apia', '2011-12-30Z')) z (zone, "
        "day),"
        "         unnest(ARRAY[1 | (1::bigint << 45)]) minutes,"
        "         unnest(ARRAY[1, 2, 4, 15, 1 << 23, (1 << 24) - 1]) hours, unnest(ARRAY[127, 126]) "
        "weekdays),"
        "walk AS ("
        "  SELECT n, t, day, moment, moment AT TIME ZONE (t).time_zone AS reading, max(moment AT TIME ZONE "
        "(t).time_zone)"
        "         OVER (PARTITION BY n ORDER BY moment ROWS BETWEEN 12 PRECEDING AND 1 PRECEDING) AS highest"
        "    FROM scene, generate_series(day - interval '14 h', day + interval '54 h', '15 min') moment),"
        "marked AS ("
        "  SELECT *, min(moment) FILTER (WHERE EXISTS ("
        "         SELECT FROM generate_series(CASE WHEN (t).hours = (1 << 24) - 1 THEN reading"
        "                                          ELSE highest + interval '15 min' END, reading, '15 min') r"
        "          WHERE ((t).minutes >> date_part('minute', r)::int) & ((t).hours >> date_part('hour', "
        "r)::int)"
        "                & ((t).weekdays >> date_part('dow', r)::int) & 1 = 1))"
        "         OVER (PARTITION BY n ORDER BY moment DESC) AS first FROM walk)"
        "SELECT count(*) > 7500, count(*) FILTER (WHERE taskwell.tick_after(t, moment - interval '1 s') <> "
        "first)"
        "  FROM marked WHERE first IS NOT NULL AND moment BETWEEN day - interval '11 h' AND day + interval "
        "'12 h'");
}

STORY(schedules, are_put_read_listed_and_deleted_by_their_own_tenant)
{
    setenv("SHOP", "shop-0123456789abcdef", 1);
    setenv("OTHER", "other-0123456789abcdef", 1);
    struct daemon *daemon =
        daemon_start("workers = 1\n[tenant.shop]\ntoken = env:SHOP\n[tenant.other]\ntoken = env:OTHER");

    daemon->token = getenv("SHOP");
    add_schedule(daemon, "c", "{" YEARLY "}");
    add_schedule(daemon, "a%20%22b", "{'every': '3650d', 'overlap': 'skip', 'task': {'text':  'x'}}");
    add_schedule(daemon, "b", "{" YEARLY "}");

    struct reply *read = get(daemon, "/schedules/a%%20%%22b");
    assert_at(read, "/name", "a \"b");
    assert_at(read, "/every", "3650d");
    assert_at(read, "/overlap", "skip");
    assert_at(read, "/task", "{\"text\":  \"x\"}");
    assert_at(read, "/last", ABSENT);
    assert_status(http(daemon, .method = "PUT", .path = "/schedules/a%20%22b", .body = read->body), 200);
    assert_at(get(daemon, "/schedules/b"), "/time_zone", "UTC");

    struct reply *page = get(daemon, "/schedules?limit=2");
    assert_at(page, "/schedules/1/name", "b");
    page = get(daemon, "/schedules?limit=1&cursor=%s", at(page, "/next"));
    assert_at(page, "/schedules/0/name", "c");
    assert_at(page, "/next", "null");

    daemon->token = getenv("OTHER");
    assert_at(get(daemon, "/schedules"), "/schedules", "[]");
    assert_problem(get(daemon, "/schedules/b"), 404, "not_found");
    assert_problem(post(daemon, "/schedules/b/pause", NULL), 404, "not_found");
    assert_problem(http(daemon, .method = "DELETE", .path = "/schedules/b"), 404, "not_found");
    add_schedule(daemon, "b", "{" YEARLY "}");

    daemon->token = getenv("SHOP");
    sql(daemon->database, "UPDATE taskwell.schedule_count SET schedules = 100000 WHERE tenant = 'shop'");
    assert_problem(put_schedule(daemon, "d", "{" YEARLY "}"), 409, "too_many");
    assert_status(put_schedule(daemon, "c", "{" YEARLY "}"), 200);
    assert_status(http(daemon, .method = "DELETE", .path = "/schedules/b"), 200);
    assert_problem(get(daemon, "/schedules/b"), 404, "not_found");
    add_schedule(daemon, "d", "{" YEARLY "}");
    assert_sql(daemon->database, "other", "SELECT tenant FROM taskwell.schedule WHERE name = 'b'");
}

STORY(schedules, a_wrong_one_is_refused_by_name)
{
#define TASK "'task': {'text': 'x'}"
#define WITH(fields) "'every': 5, 'task': {'text': 'x', " fields "}"
    static const char *const cases[][3] = {
        { TASK, "invalid_schedule", "\"cron\" and \"every\"" },
        { YEARLY ", 'every': 5", "invalid_schedule", "cannot both" },
        { "'cron': '0 0 30 2 *', " TASK, "invalid_schedule", "can never fire" },
        { "'cron': '0 25 * * *', " TASK, "invalid_schedule", "hour \"25\"" },
        { "'cron': 5, " TASK, "invalid_schedule", "\"cron\" must be a string" },
        { "'every': '999ms', " TASK, "invalid_schedule", "\"every\"" },
        { "'every': '1d', 'time_zone': 'Asia/Tokyo', " TASK, "invalid_schedule", "\"time_zone\"" },
        { YEARLY ", 'time_zone': 'Europe/Berln'", "invalid_schedule", "Europe/Berln" },
        { YEARLY ", 'time_zone': 'UTC+2'", "invalid_schedule", "UTC+2" },
        { YEARLY ", 'time_zone': 'PDT'", "invalid_schedule", "PDT" },
        { YEARLY ", 'time_zone': 'Europe'", "invalid_schedule", "Europe" },
        { YEARLY ", 'time_zone': 'localtime'", "invalid_schedule", "localtime" },
        { YEARLY ", 'timezone': 'UTC'", "invalid_schedule", "unknown field \"timezone\"" },
        { YEARLY ", 'cron': '@daily'", "invalid_schedule", "repeated" },
        { YEARLY ", 'overlap': 'queue'", "invalid_schedule", "\"overlap\"" },
        { YEARLY ", 'paused': 'yes'", "invalid_schedule", "\"paused\"" },
        { "'every': 5", "invalid_schedule", "\"task\"" },
        { WITH("'id': 'a'"), "invalid_task", "\"id\"" },
        { WITH("'order_id': 'a'"), "invalid_task", "\"order_id\"" },
        { WITH("'after': ['a']"), "invalid_task", "\"after\"" },
        { WITH("'run_at': '2030-01-01T00:00:00Z'"), "invalid_task", "\"run_at\"" },
        { WITH("'deadline': '2030-01-01T00:00:00Z'"), "invalid_task", "\"deadline\"" },
        { WITH("'priority': 101"), "invalid_task", "\"priority\"" },
        { WITH("'notify': 'nobody'"), "not_allowed", "nobody" },
    };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply *reply = put_schedule(daemon, "s", "{%s}", cases[i][0]);

        assert_problem(reply, same(cases[i][1], "not_allowed") ? 403 : 400, cases[i][1]);
        assert_contains(at(reply, "/detail"), cases[i][2]);
    }
    assert_problem(put_schedule(daemon, "a~b", "{" YEARLY "}"), 400, "invalid_schedule");
    assert_problem(put_schedule(daemon, "s", "{'every': 5, 'task': {'text': '%s'}}", repeated("x", 1 << 20)),
                   413, "too_large");
    assert_problem(get(daemon, "/schedules/a%%00"), 404, "not_found");
    assert_at(get(daemon, "/schedules"), "/schedules", "[]");
}
