#include "test/support/flows.h"

#include "test/support/stage.h"

void submit_by_sql(struct database *session, const char *format, ...)
{
    sql(session, "SELECT taskwell.submit('%s')", quoted(FORMATTED(format)));
}

const char *submit_error(struct database *session, const char *draft)
{
    return sql_error(session, "SELECT taskwell.submit('%s')", quoted(draft));
}

void assert_blocked(const struct daemon *daemon, const char *id, const char *ids)
{
    struct reply *task = get(daemon, "/tasks/%s", id);

    assert_at(task, "/reason", "blocked");
    assert_at(task, "/waiting_for", quoted(ids));
}

struct reply *await_skipped(const struct daemon *daemon, const char *id)
{
    struct reply *task = await_state(daemon, id, "Cancelled");

    assert_at(task, "/error/code", "skipped");
    return task;
}

struct reply *await_expired(const struct daemon *daemon, const char *id)
{
    struct reply *task = await_state(daemon, id, "Failed");

    assert_at(task, "/error/code", "expired");
    return task;
}

void await_reviews(struct database *database)
{
    eventually(sql_number(database, "SELECT count(*) FROM taskwell.review") == 0);
}

void await_no_leftovers(struct database *database)
{
    eventually(same(
        sql(database, "SELECT (SELECT count(*) FROM taskwell.blocked), (SELECT count(*) FROM taskwell.turn),"
                      "(SELECT count(*) FROM taskwell.review), (SELECT count(*) FROM taskwell.expiry)"),
        "0|0|0|0"));
}

bool is_pruned(struct database *database, const char *condition)
{
    sql(database, "SELECT taskwell.prune(0, 1000)");
    return rows_where(database, condition) == 0;
}
