/* task/event.c - the kinds `event` and `replay`, which make deliveries to endpoints, a stretch at a time. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "task/delivery/digest.h"
#include "task/kind.h"

#define PAUSE_AFTER_FAILURE (100 * MILLISECOND)

struct tally {
    char *passed; /* where the last stretch ended; NULL before the first */
    int64_t deliveries;
};

static struct tally read_tally(const struct task *task)
{
    struct problem ignored;
    struct json *progress = task->progress ? json_parse(span_of(task->progress), 1, &ignored) : NULL;
    struct tally tally = { .passed = json_text(json_member(progress, "passed")) };

    json_integer(json_member(progress, "deliveries"), &tally.deliveries);
    free(progress);
    return tally;
}

/* A replay goes by an event's type, key and endpoint here, and its deliveries by a filled payload.
 * Retention goes by a replay's endpoint. */
static char *write_progress(const struct task *task, const struct tally *tally)
{
    struct buffer out = { 0 };
    char key[KEY_DIGITS + 1];

    buffer_add_char(&out, '{');
    json_put_text(&out, "endpoint", task->draft.endpoint);
    if (task->draft.kind == &kind_event) {
        digest_key(key, task);
        json_put_text(&out, "type", task->draft.type);
        json_put_text(&out, "key", key);
        json_put_text(&out, "payload", task->payload);
    }
    if (tally->passed != NULL) {
        json_put_text(&out, "passed", tally->passed);
        json_put_integer(&out, "deliveries", tally->deliveries);
    }
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}

static struct step next_stretch(const struct task *task, const struct tally *tally)
{
    struct step step = { .type = STEP_ACT,
                         .action = { .type = ACTION_FAN_OUT, .passed = string_copy(tally->passed) } };

    digest_key(step.action.key, task);
    if (tally->passed != NULL || task->payload != NULL || task->draft.kind != &kind_event)
        step.progress = write_progress(task, tally);
    return step;
}

static struct step after_stretch(const struct task *task, const struct observation *seen, struct tally *tally)
{
    if (seen->errors.at != NULL) {
        bool is_disabled = span_is(seen->errors, "disabled");

        return step_fail(is_disabled ? "disabled" : "endpoint_deleted",
                         string_format("endpoint \"%s\" %s", task->draft.endpoint,
                                       is_disabled ? "is disabled" : "does not exist"));
    }
    tally->deliveries += seen->status;
    free(tally->passed);
    tally->passed = span_copy(seen->output);
    if (tally->passed != NULL)
        return next_stretch(task, tally);

    struct step step = step_succeed(string_format("%lld", (long long)tally->deliveries));
    step.progress = write_progress(task, tally);
    return step;
}

static struct step decide(const struct task *task, const struct task_event *event)
{
    struct tally tally = read_tally(task);
    enum ending ending = event->seen.ending;

    /* A cancel comes too late for an event that some endpoints already have. */
    bool goes_on = ending == ENDING_WITHHELD && event->leaving == LEAVING_NOT && tally.passed != NULL;
    struct step step = { .type = STEP_PARK,
                         .state = STATE_QUEUED,
                         .delay = ending == ENDING_WITHHELD ? 0 : PAUSE_AFTER_FAILURE };

    if (event->type != EVENT_OBSERVED || goes_on)
        step = next_stretch(task, &tally);
    else if (ending == ENDING_COMPLETE)
        step = after_stretch(task, &event->seen, &tally);
    free(tally.passed);
    return step;
}

/* So an endpoint that got some of an earlier try sees the same webhook-id. */
static void bequeath_key(const struct task *task, struct task *retry)
{
    retry->key = digest_key_copy(task);
}

const struct kind kind_event = {
    .name = "event",
    .needs_endpoints = true,
    .allowed = FIELD_TYPE | FIELD_ACCOUNT | FIELD_PAYLOAD | FIELD_ENDPOINT,
    .required = FIELD_TYPE,
    .decide = decide,
    .bequeath = bequeath_key,
};

static bool check_replay(const struct catalog *catalog, const struct task *task, struct problem *problem)
{
    (void)catalog;
    if (strcmp(task->id, "retry") == 0)
        return problem_set(
            problem, 400, "invalid_task",
            "a replay cannot be called \"retry\": its deliveries would have the ids of retries");
    return task->draft.since <= task->draft.until ||
           problem_set(problem, 400, "invalid_task", "field \"since\" is later than field \"until\"");
}

const struct kind kind_replay = {
    .name = "replay",
    .needs_endpoints = true,
    .allowed = FIELD_ENDPOINT | FIELD_REPLAY,
    .required = FIELD_ENDPOINT,
    .decide = decide,
    .check = check_replay,
};
