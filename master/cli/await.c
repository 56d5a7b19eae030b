#include "master/cli/await.h"

#include <sys/param.h>
#include <unistd.h>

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
        remote_run(remote, errand, 1);
        if (!is_under_way(errand->reply) || clock_monotonic() >= deadline)
            return;
        errand_free(errand);
        usleep(100 * MILLISECOND); /* a daemon that is stopping or crowded answers without waiting */
    }
}

enum verdict await_verdict(const struct json *task)
{
    const struct json *state = json_member(task, "state");

    if (json_is_text(state, "Succeeded"))
        return VERDICT_DONE;
    return json_is_text(state, "Failed") || json_is_text(state, "Cancelled") ? VERDICT_FAILED : VERDICT_OPEN;
}
