#include "master/cli/await.h"

#include <sys/param.h>
#include <unistd.h>

#define SHORTEST_POLL (100 * MILLISECOND)
#define LONGEST_POLL (30 * SECOND)

usec await_deadline(const struct cli_options *options)
{
    return options->value[FLAG_WAIT] ? clock_monotonic() + options->timeout : 0;
}

static bool is_under_way(const struct json *task)
{
    const struct json *state = json_member(task, "state");

    return json_is_text(state, "Queued") || json_is_text(state, "Running");
}

void await_task(struct remote *remote, const char *id, usec deadline, struct errand *errand)
{
    for (;;) {
        usec left = deadline - clock_monotonic();

        errand_about(errand, id, "");
        errand->wait = left < 0 ? 0 : MIN(left, LONGEST_POLL);
        remote_run(remote, errand);
        if (!is_under_way(errand->reply) || clock_monotonic() >= deadline)
            return;
        errand_free(errand);
        usleep(SHORTEST_POLL); /* a daemon that is stopping or crowded answers without waiting */
    }
}

void await_tasks(struct remote *remote, char *const ids[], size_t count, usec deadline,
                 struct errand errands[])
{
    bool waited = false; /* then only a finished task is still as it was read */

    for (size_t i = 0; i < count; i++)
        errand_about(&errands[i], ids[i], "");
    remote_run_all(remote, errands, count);
    for (size_t i = 0; i < count; i++) {
        const struct json *task = errands[i].reply;

        if (deadline != 0 && (waited ? json_member(task, "finished_at") == NULL : is_under_way(task))) {
            waited = true;
            errand_free(&errands[i]);
            await_task(remote, ids[i], deadline, &errands[i]);
        }
        if (errands[i].reply == NULL && errands[i].problem.status >= 500)
            return;
    }
}

/* In short steps, since the daemon would go on waiting for a task that is queued again. */
static void await_while(struct remote *remote, const char *id, usec deadline, struct errand *errand,
                        bool (*holds)(const struct json *task))
{
    await_task(remote, id, 0, errand);
    while (holds(errand->reply) && clock_monotonic() < deadline) {
        errand_free(errand);
        usleep(SHORTEST_POLL);
        await_task(remote, id, MIN(deadline, clock_monotonic() + SECOND), errand);
    }
}

static bool is_calling(const struct json *task)
{
    return json_is_text(json_member(task, "state"), "Running") && json_member(task, "delivery") != NULL;
}

static bool is_untried(const struct json *task)
{
    return is_under_way(task) && (is_calling(task) || json_pointer(task, "/delivery/attempts/0") == NULL);
}

void await_attempt(struct remote *remote, const char *id, usec deadline, struct errand *errand)
{
    await_while(remote, id, deadline, errand, is_untried);
}

/* Only a task that needs a person has no next run. */
static bool goes_on(const struct json *task)
{
    return is_under_way(task) ||
           (json_is_text(json_member(task, "state"), "Unknown") && json_member(task, "next_run_at") != NULL);
}

void await_outcome(struct remote *remote, const char *id, usec deadline, struct errand *errand)
{
    await_while(remote, id, deadline, errand, goes_on);
}

enum verdict await_verdict(const struct json *task)
{
    const struct json *state = json_member(task, "state");

    if (json_is_text(state, "Succeeded"))
        return VERDICT_DONE;
    return json_is_text(state, "Failed") || json_is_text(state, "Cancelled") ? VERDICT_FAILED : VERDICT_OPEN;
}
