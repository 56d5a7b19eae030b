#include "test/unit/delivery_trial.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "task/delivery/callback.h"

struct settings *trial_settings(const char *supplier)
{
    char path[] = "/tmp/taskwell-trial-XXXXXX", flag[] = "--config";
    int file = mkstemp(path);
    struct problem problem;

    cr_assert(file >= 0);
    dprintf(file, "[supplier.acme]\n%sheader.X-Auth = env:TRIAL_AUTH\n%s\n",
            string_after(supplier, "url =") ? "" : "url = http://127.0.0.1/orders\n", supplier);
    close(file);
    setenv("TRIAL_AUTH", "Token " TRIAL_SECRET, 1);

    struct settings *settings = settings_load(2, (char *[]){ flag, path }, &problem);
    unlink(path);
    cr_assert(settings != NULL, "%s", problem.detail);
    return settings;
}

static struct task *new_task(const char *tenant, const char *members)
{
    char *source = string_format("{\"id\":\"a\",\"kind\":\"deliver\",\"to\":\"acme\",%s}", members);
    struct problem problem;
    struct task *task = task_new(tenant, span_of(source), DRAFT_STORED, "request", &problem, NULL);

    if (task == NULL)
        cr_assert_fail("%s", problem.detail);
    free(source);
    return task;
}

static void submit(struct trial *trial, struct task *task)
{
    task_free(trial->task);
    trial->task = task;
    task->created_at = trial->now + trial->wall_ahead;
    task->due_at = trial->now + task->draft.delay;
    if (trial->settings != NULL)
        callback_prepare(&trial->settings->catalog, task);
}

void trial_redraft(struct trial *trial, const char *members)
{
    submit(trial, new_task("default", members));
}

void trial_begin(struct trial *trial, struct settings *settings)
{
    *trial = (struct trial){ .settings = settings, .now = 20000 * DAY };
    trial_redraft(trial, "\"order_id\":\"7\",\"payload\":{\"n\":1.10}");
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
    task->finished_at = state_is_terminal(task->state) ? trial->now + trial->wall_ahead : 0;
    task->due_at = task->finished_at != 0 || delay == FOREVER ? 0 : trial->now + delay;
}

static void take_opening(struct trial *trial, const struct task_event *event)
{
    struct opening opening = kind_deliver.open("acme", event);

    if (event->type != EVENT_START || opening.doubtful != trial->step.doubtful)
        cr_assert_fail("its action is not that of the opening");
    trial->task->progress = opening.progress;
}

static const char *decide(struct trial *trial, struct task_event event)
{
    struct task *task = trial->task;

    event.catalog = &trial->settings->catalog;
    event.now = trial->now;
    event.wall = trial->now + trial->wall_ahead;
    event.latest = trial->now + trial->latest_ahead;
    event.may_call = !trial->throttled;
    event.has_token = trial->has_token;
    event.leaving = trial->leaving;
    event.dice = trial->dice;

    struct step step = kind_deliver.decide(task, &event);
    if (step.type == STEP_REFUSE) {
        const char *code = step.error_code;

        step_free(&step);
        return code;
    }
    if (step.type == STEP_ACT && (event.type >= EVENT_RESOLVE || event.leaving != LEAVING_NOT))
        cr_assert_fail("it acts without a slot to act in");
    if (step.type == STEP_ACT && step.action.type == ACTION_CALL && !event.may_call)
        cr_assert_fail("it calls past the rate");
    if (step.type == STEP_ACT && step.action.type == ACTION_CALL && step.action.supplier->oauth_token_url &&
        !event.has_token)
        cr_assert_fail("it calls without a token");

    step_free(&trial->step);
    trial->step = step;
    replace(&task->progress, step.progress);
    if (step.opens)
        take_opening(trial, &event);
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
    if (task->started_at == 0)
        task->started_at = trial->now + trial->wall_ahead;
    task->state = STATE_RUNNING;
    task->due_at = 0;
    trial->leaving = LEAVING_NOT;
    trial->throttled = false;

    bool has_past = task->progress != NULL || task->rewinds != 0;
    decide(trial, (struct task_event){ .type = has_past ? EVENT_RESUMED : EVENT_START });
}

bool trial_is_doing(const struct trial *trial, enum action_type action)
{
    return trial->task->state == STATE_RUNNING && trial->step.action.type == action;
}

void trial_observe(struct trial *trial, struct observation seen)
{
    decide(trial, (struct task_event){ .type = EVENT_OBSERVED, .seen = seen });
}

void trial_offer_control(struct trial *trial, bool exists)
{
    struct task *control = new_task("other", "\"order_id\":\"" TRIAL_CONTROL_ID "\"");

    control->result = string_copy("S-other");
    trial_observe(trial, (struct observation){ .control = exists ? control : NULL });
    task_free(control);
}

void trial_crash(struct trial *trial)
{
    enter(trial, trial->step.doubtful ? STATE_UNKNOWN : STATE_QUEUED, 0);
}

void trial_cancel(struct trial *trial)
{
    trial->task->cancel_requested = true;
    if (trial->task->state == STATE_QUEUED)
        enter(trial, STATE_CANCELLED, 0);
}

void trial_step_clock(struct trial *trial, usec step)
{
    trial->wall_ahead += step;
    trial->latest_ahead += step > 0 ? step : 0;
}

void trial_rewind(struct trial *trial)
{
    trial->task->rewinds++;
    replace(&trial->task->reason, "restored");
    enter(trial, STATE_UNKNOWN, 0);
}

const char *trial_resolve(struct trial *trial, struct resolution resolution)
{
    resolution.actor = "shop";
    return decide(trial, (struct task_event){ .type = EVENT_RESOLVE, .resolution = resolution });
}

const char *trial_call_back(struct trial *trial, const char *body)
{
    struct task *task = trial->task;
    struct callback callback;
    struct problem problem;
    const char *cause = "invalid_json";

    if (callback_read(&callback, trial->settings->catalog.suppliers, span_of(body), &problem) &&
        callback_pick(&callback, &task, 1, &cause) != NULL) {
        usec due_at = task->due_at;

        task->due_at += due_at != 0 ? trial->wall_ahead : 0; /* as the store shows it */
        cause = decide(
            trial, (struct task_event){ .type = EVENT_CALLBACK, .seen = callback_observation(&callback) });
        if (cause != NULL)
            task->due_at = due_at;
        task->contradicted |= span_is(span_of(cause), CALLBACK_CONFLICT);
    }
    callback_free(&callback);
    return cause;
}

void trial_retry(struct trial *trial)
{
    struct problem problem;
    struct task *retry = task_retry(trial->task, "request", &problem);

    if (retry == NULL)
        cr_assert_fail("%s", problem.detail);
    submit(trial, retry);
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
    kind_deliver.describe(&out, trial->task, &trial->settings->catalog);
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

int64_t trial_last_attempt(const struct trial *trial)
{
    static const char mark[] = "{\"number\":";
    int64_t number = 0;

    for (const char *at = trial_shows(trial, "/attempts"); (at = strstr(at, mark)) != NULL; at++)
        number = strtol(at + strlen(mark), NULL, 10);
    return number;
}
