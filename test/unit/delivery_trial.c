#include "test/unit/delivery_trial.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"

#define DRAFT                                                                                                \
    "{\"id\":\"%s\",\"kind\":\"deliver\",\"to\":\"acme\",\"order_id\":\"7\",\"payload\":{\"n\":1.10}}"

struct settings *trial_settings(const char *supplier)
{
    char path[] = "/tmp/taskwell-trial-XXXXXX", flag[] = "--config";
    int file = mkstemp(path);
    struct problem problem;

    cr_assert(file >= 0);
    dprintf(file,
            "[supplier.acme]\nurl = http://127.0.0.1/orders\nheader.Authorization = env:TRIAL_AUTH\n%s\n",
            supplier);
    close(file);
    setenv("TRIAL_AUTH", "Token " TRIAL_SECRET, 1);

    struct settings *settings = settings_load(2, (char *[]){ flag, path }, &problem);
    unlink(path);
    cr_assert(settings != NULL, "%s", problem.detail);
    return settings;
}

static struct task *queued_task(const char *id, usec now)
{
    char *source = string_format(DRAFT, id);
    struct problem problem;
    struct task *task = task_new("default", span_of(source), DRAFT_STORED, "request", &problem, NULL);

    free(source);
    task->state = STATE_QUEUED;
    task->created_at = task->due_at = now;
    return task;
}

void trial_begin(struct trial *trial, struct settings *settings)
{
    *trial = (struct trial){ .settings = settings, .now = 20000 * DAY };
    trial->task = queued_task("a", trial->now);
}

void trial_end(struct trial *trial)
{
    step_free(&trial->step);
    task_free(trial->task);
}

static void replace(char **place, const char *text)
{
    free(*place);
    *place = string_copy(text);
}

static void enter(struct trial *trial, enum state state, usec delay)
{
    struct task *task = trial->task;

    task->state = state == STATE_QUEUED && task->cancel_requested ? STATE_CANCELLED : state;
    task->finished_at = state_is_terminal(task->state) ? trial->now : 0;
    task->due_at = task->finished_at != 0 || delay == FOREVER ? 0 : trial->now + delay;
}

static const char *decide(struct trial *trial, struct task_event event)
{
    struct task *task = trial->task;

    event.catalog = &trial->settings->catalog;
    event.now = trial->now;
    event.leaving = trial->leaving;
    event.dice = trial->dice;

    struct step step = kind_deliver.decide(task, &event);
    if (step.type == STEP_REFUSE) {
        const char *code = step.error_code;

        step_free(&step);
        return code;
    }
    if (step.type == STEP_ACT && (event.type == EVENT_RESOLVE || event.leaving != LEAVING_NOT))
        cr_assert_fail("it acts without a slot to act in");

    step_free(&trial->step);
    trial->step = step;
    replace(&task->progress, step.progress);
    trial->progress_is_stored = event.type != EVENT_START || step.type != STEP_ACT;
    if (step.type != STEP_ACT) {
        enter(trial, step.state, step.delay);
        replace(&task->reason, step_reason(&step));
        replace(&task->result, step.result);
        replace(&task->error_code, step.error_code);
        replace(&task->error_message, step.error_message);
    }
    return NULL;
}

void trial_claim(struct trial *trial)
{
    struct task *task = trial->task;

    if (trial->now < task->due_at)
        trial->now = task->due_at;
    if (task->starts++ == 0)
        task->started_at = trial->now;
    task->state = STATE_RUNNING;
    task->due_at = 0;
    trial->leaving = LEAVING_NOT;
    decide(trial, (struct task_event){ .type = task->starts == 1 ? EVENT_START : EVENT_RESUMED });
}

void trial_observe(struct trial *trial, struct observation seen)
{
    decide(trial, (struct task_event){ .type = EVENT_OBSERVED, .seen = seen });
}

void trial_crash(struct trial *trial)
{
    if (!trial->progress_is_stored)
        replace(&trial->task->progress, NULL);
    enter(trial, trial->step.doubtful ? STATE_UNKNOWN : STATE_QUEUED, 0);
}

void trial_cancel(struct trial *trial)
{
    trial->task->cancel_requested = true;
    if (trial->task->state == STATE_QUEUED)
        enter(trial, STATE_CANCELLED, 0);
}

const char *trial_resolve(struct trial *trial, enum resolve_action action, bool force)
{
    struct resolution resolution = { .action = action, .actor = "shop", .force = force };

    return decide(trial, (struct task_event){ .type = EVENT_RESOLVE, .resolution = resolution });
}

void trial_retry(struct trial *trial)
{
    char *id = string_format("%s~retry", trial->task->id);
    struct task *retry = queued_task(id, trial->now);

    retry->inherited_key = kind_deliver.bequeath(trial->task);
    task_free(trial->task);
    trial->task = retry;
    free(id);
}

bool trial_needs_person(const struct trial *trial)
{
    return trial->task->state == STATE_UNKNOWN && trial->task->due_at == 0;
}

const char *trial_shows(const struct trial *trial, const char *pointer)
{
    static struct buffer shown;
    struct buffer out = { 0 };
    struct problem problem;

    buffer_add_char(&out, '{');
    kind_deliver.describe(&out, trial->task);
    buffer_add_char(&out, '}');

    struct json *root = json_parse(buffer_span(&out), JSON_MAX_DEPTH, &problem);
    const struct json *value = json_pointer(json_member(root, "delivery"), pointer);

    if (root == NULL)
        cr_assert_fail("%s: %s", problem.detail, out.bytes);
    buffer_truncate(&shown, 0);
    if (value != NULL && value->type == JSON_STRING)
        json_decode(&shown, value->raw);
    else if (value != NULL)
        buffer_add_span(&shown, value->raw);
    free(root);
    buffer_free(&out);
    return buffer_span(&shown).at;
}
