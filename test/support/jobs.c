#include "test/support/jobs.h"

struct reply *take(const struct daemon *daemon, const char *body)
{
    struct reply *reply = post(daemon, "/queues/q/take", body);

    assert_status(reply, 200);
    return reply;
}

int take_begin(const struct daemon *daemon, const char *body)
{
    return http_begin(daemon, .method = "POST", .path = "/queues/q/take", .headers = "Prefer: wait=18",
                      .body = body ? quoted(body) : NULL);
}

const char *take_job(const struct daemon *daemon, const char *id, const char *body)
{
    struct reply *reply = http_finish(take_begin(daemon, body));

    assert_at(reply, "/jobs/0/id", id);
    cr_assert_eq(count_at(reply, "/jobs"), 1, "%s", reply->body);
    return at(reply, "/jobs/0/token");
}

struct reply *report(const struct daemon *daemon, const char *id, const char *token, const char *rest)
{
    struct reply *reply = post(daemon, "/queues/q/report",
                               text("{'reports': [{'id': '%s', 'token': '%s', %s}]}", id, token, rest));

    if (reply->status != 200)
        return reply;

    struct reply *result = reply_of(at(reply, "/results/0"));
    result->status = (int)number_at(result, "/status");
    return result;
}

void await_waiting_takes(struct database *database, int count)
{
    eventually(sql_number(database, "SELECT count(*) FROM taskwell.waiting_take") == count);
}

void end_leases(struct database *database)
{
    sql(database, "UPDATE taskwell.held SET ends_us = -1");
}
