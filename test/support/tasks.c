#include "test/support/tasks.h"

#include "test/support/stage.h"

int submit_begin(const struct daemon *daemon, const char *format, ...)
{
    return http_begin(daemon, .path = "/tasks", .body = quoted(FORMATTED(format)));
}

struct reply *submit(const struct daemon *daemon, const char *format, ...)
{
    return http_finish(submit_begin(daemon, "%s", FORMATTED(format)));
}

void queue_tasks(const struct daemon *daemon, const char *prefix, int count, const char *fields)
{
    struct buffer lines = { 0 };

    for (int i = 1; i <= count; i++)
        buffer_printf(&lines, "{'id': '%s%d', %s}\n", prefix, i, fields);
    const struct reply *reply = post(daemon, "/batch", keep(buffer_take(&lines)));

    for (int i = 0; i < count; i++)
        assert_at(reply, text("/results/%d/status", i), "202");
}

void occupy_slot(const struct daemon *daemon, const char *id)
{
    accept_task(daemon, "{'id': '%s', " ENDLESS "}", id);
}

struct reply *cancel(const struct daemon *daemon, const char *id)
{
    return post(daemon, text("/tasks/%s/cancel", id), NULL);
}

const char *state_of(const struct daemon *daemon, const char *id)
{
    return at(get(daemon, "/tasks/%s", id), "/state");
}

struct reply *await_state(const struct daemon *daemon, const char *id, const char *state)
{
    for (struct polling polling = polling_begin(PATIENCE);;) {
        struct reply *task = get(daemon, "/tasks/%s", id);

        if (same(at(task, "/state"), state))
            return task;
        require(same(at(task, "/finished_at"), ABSENT) && polling_pause(&polling),
                "task \"%s\" did not become %s: %d %.3000s", id, state, task->status, task->body);
    }
}

int active_slots(const struct daemon *daemon)
{
    return (int)number_at(get(daemon, "/status"), "/active");
}

pid_t holder_of(const struct daemon *daemon, const char *id)
{
    const struct reply *status = get(daemon, "/status");

    for (int i = 0; i < count_at(status, "/slots"); i++)
        if (same(at(status, text("/slots/%d/id", i)), id))
            return (pid_t)number_at(status, text("/slots/%d/pid", i));
    return 0;
}

int finals_of(const struct daemon *daemon, const char *id)
{
    return logged(daemon, text("TASK_FINAL id=%s ", id));
}

int64_t starts_of(struct database *database, const char *id)
{
    return sql_number(
        database, "SELECT runs + (state = 'Running')::integer FROM taskwell.standing WHERE id = $id$%s$id$",
        id);
}
