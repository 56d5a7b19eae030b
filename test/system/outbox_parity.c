/* A draft means the same through taskwell.submit() as through POST /tasks. */
#include "test/support/support.h"

#define ONE_OF(...) pick(ARGS(__VA_ARGS__))

static uint64_t seed = 1;

static const char *pick(const char *const choices[])
{
    size_t count = 1;

    while (choices[count] != NULL)
        count++;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return choices[(seed >> 33) % count];
}

static const char *random_number(void)
{
    const char *sign = ONE_OF("", "", "", "-");
    const char *whole = ONE_OF("0", "1", "5", "50", "100", "101", "36525", "200000", "99999999999");
    const char *fraction = ONE_OF("", "", "", ".0", ".5", ".00000000000000000001");

    return text("%s%s%s%s", sign, whole, fraction,
                ONE_OF("", "", "", "", "e0", "E+1", "e-1", "e400", "e-400"));
}

static const char *random_duration(void)
{
    const char *start = ONE_OF("", "", "", "", "", "", " ", "+", "0", "."), *number = random_number();
    const char *middle = ONE_OF("", "", "", "", "", "", ".", " ");

    return text("'%s%s%s%s'", start, number, middle,
                ONE_OF("", "ms", "s", "m", "h", "h", "d", "d", "H", "w", "h\\n"));
}

static const char *random_time(void)
{
    const char *day =
        ONE_OF("2131-01-01", "2131-01-01", "2132-02-29", "2132-02-29", "2131-02-29", "2131-13-01", "2131-1-1",
               "2001-01-01", "0000-12-31", "0001-01-01", "9999-12-31", "12131-01-01");
    const char *between = ONE_OF("T", "T", "T", "t", " ", "  ");
    const char *time =
        ONE_OF("00:00:00", "00:00:00", "23:59:59", "23:59:60", "12:30:60", "24:00:00", "12:30");
    const char *fraction = ONE_OF("", "", "", ".5", ".1234567891", ".", ",5");

    return text("'%s%s%s%s%s'", day, between, time, fraction,
                ONE_OF("Z", "Z", "z", "+00:00", "-00:00", "+05:45", "+16:00", "-23:59", "+24:00", "+0000",
                       "+02", "", " UTC", " +01:00"));
}

static const char *random_fields(void)
{
    const char *field = ONE_OF("priority", "delay", "delay", "run_at", "run_at", "number");

    if (same(field, "priority"))
        return text("'priority': %s", random_number());
    if (same(field, "number"))
        return text("'delay': %s", random_number());
    return text("'%s': %s", field, same(field, "delay") ? random_duration() : random_time());
}

static const char *const known_fields[] = {
    "'priority': 5.0",
    "'priority': '5'",
    "'priority': null, 'delay': null, 'run_at': null",
    "'priority': true",
    "'priority': 101",
    "'priority': 1, 'priority': 2",
    "'pri\\u006frity': 7, 'delay': '\\u0031h'",
    "'delay': '1.h'",
    "'delay': '200000d'",
    "'delay': '36525d'",
    "'delay': ''",
    "'delay': ['1h']",
    "'delay': '1h\\u0000'",
    "'delay': '1h', 'run_at': '2131-01-01T00:00:00Z'",
    "'run_at': '2131-01-01T00:00:00+16:00'",
    "'run_at': 'tomorrow'",
    "'run_at': 'infinity'",
    "'run_at': 5000000000",
};

/* Refused is an error from the function, or invalid_task before long. Times agree as moments or as spans. */
static const char disagreements[] =
    "WITH outcome AS (SELECT split_part(id, '-', 1) AS way, split_part(id, '-', 2) AS n, draft, priority,"
    "                        CASE WHEN next_run_at > now() + '5s' THEN next_run_at END AS due, created_at"
    "                   FROM taskwell.tasks WHERE error_code IS DISTINCT FROM 'invalid_task')"
    "SELECT coalesce(http.draft, sql.draft), 'HTTP', http.priority, http.due, 'SQL', sql.priority, sql.due"
    "  FROM (SELECT * FROM outcome WHERE way = 'http') http"
    "  FULL JOIN (SELECT * FROM outcome WHERE way = 'sql') sql USING (n)"
    " WHERE (http.priority = sql.priority AND (num_nulls(http.due, sql.due) = 2"
    "        OR abs(extract(epoch FROM http.due - sql.due)) < 0.001"
    "        OR abs(extract(epoch FROM (http.due - http.created_at) - (sql.due - sql.created_at))) < 1)"
    "       ) IS NOT TRUE LIMIT 30";

STORY(outbox_parity, both_ways_agree_on_refusal_priority_and_due_time)
{
    enum { DRAFTS = 600 };
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *database = daemon->database;
    int accepted = 0;

    sql(database, "SET timezone = 'Europe/Berlin'; SET datestyle = 'SQL, DMY'");
    for (size_t i = 0; i < DRAFTS; i++) {
        const char *fields = i < COUNT_OF(known_fields) ? known_fields[i] : random_fields();
        struct reply *reply =
            post(daemon, "/tasks?when_full=queue", text("{'id': 'http-%zu', 'text': 'x', %s}", i, fields));

        cr_assert(reply->status == 202 || reply->status == 400, "%s: %s", fields, reply->body);
        accepted += reply->status == 202;
        sql_error(database, "SELECT taskwell.submit('%s')",
                  quoted(text("{'id': 'sql-%zu', 'text': 'x', %s}", i, fields)));
    }
    cr_assert(accepted > DRAFTS / 5 && accepted < DRAFTS * 4 / 5, "%d were accepted", accepted);

    sql(database, "SET timezone = 'UTC'");
    eventually(rows_where(database, "state = 'Running' OR next_run_at <= now()") == 0);
    assert_sql(database, "", "%s", disagreements);
}

STORY(outbox_parity, a_bad_priority_or_a_repeated_field_is_refused_without_the_delay)
{
    const char *const fields[] = { "'priority': true", "'priority': 101", "'priority': 1, 'priority': 2",
                                   "'delay': '2h'" };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *draft = text("{'id': 't%zu', 'text': 'x', 'delay': '1h', %s}", i, fields[i]);

        assert_status(submit(daemon, "%s", draft), 400);
        sql_error(daemon->database, "SELECT taskwell.submit('%s')", quoted(draft));
    }
    eventually(rows_where(daemon->database, "error_code IS DISTINCT FROM 'invalid_task'") == 0);
}
