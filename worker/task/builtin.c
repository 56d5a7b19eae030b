/* The kinds that have no outside effect. They keep no progress, and the store cancels them by itself. */
#include "task/kind.h"

static struct step completed(const struct task *task)
{
    struct buffer result = { 0 };

    buffer_add_string(&result, "completed:");
    buffer_add_string(&result, task->id);
    return step_succeed(buffer_take(&result));
}

static struct step decide_echo(const struct task *task, const struct task_event *event)
{
    (void)event;
    return completed(task);
}

static struct step decide_fail(const struct task *task, const struct task_event *event)
{
    (void)event;
    return step_fail("failed", string_copy(task->draft.text));
}

static struct step decide_wait(const struct task *task, const struct task_event *event)
{
    bool endless = task->draft.duration == FOREVER;
    usec left = endless ? FOREVER : task->started_at + task->draft.duration - event->wall;
    bool observed = event->type == EVENT_OBSERVED;

    if (left <= 0 || (observed && event->seen.ending == ENDING_COMPLETE))
        return completed(task);
    if (endless && event->leaving == LEAVING_FOR_STOP)
        return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED, .reason = "stopped" };
    if (observed)
        return (struct step){ .type = STEP_PARK, .state = STATE_QUEUED };
    return (struct step){ .type = STEP_ACT, .action = { .type = ACTION_TIMER, .duration = left } };
}

const struct kind kind_echo = {
    .name = "echo",
    .allowed = FIELD_TEXT,
    .required = FIELD_TEXT,
    .decide = decide_echo,
};

const struct kind kind_fail = {
    .name = "fail",
    .allowed = FIELD_TEXT,
    .required = FIELD_TEXT,
    .decide = decide_fail,
};

const struct kind kind_wait = {
    .name = "wait",
    .allowed = FIELD_TEXT | FIELD_FOR,
    .required = FIELD_TEXT,
    .decide = decide_wait,
};
