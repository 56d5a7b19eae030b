#include "test/support/tasks.h"

#include "test/support/stage.h"

struct reply *submit(const struct daemon *daemon, const char *format, ...)
{
    return post(daemon, "/tasks", FORMATTED(format));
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
