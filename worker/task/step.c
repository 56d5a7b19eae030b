#include "task/step.h"

#include <stdlib.h>

bool ending_is_ours(enum ending ending)
{
    return ending == ENDING_WITHHELD || ending == ENDING_INTERRUPTED;
}

const char *resolve_action_name(enum resolve_action action)
{
    static const char *const names[] = {
        [RESOLVE_CONFIRM] = "confirm", [RESOLVE_ABANDON] = "abandon", [RESOLVE_REJECT] = "reject",
        [RESOLVE_QUERY] = "query",     [RESOLVE_RESEND] = "resend",
    };

    return names[action];
}

bool task_is_overdue(const struct task *task, usec wall)
{
    return task->deadline != 0 && wall >= task->deadline;
}

usec event_until_scheduled(const struct task_event *event, const struct task *task)
{
    const struct draft *draft = &task->draft;
    usec moment = draft->run_at != 0 ? draft->run_at : task->created_at + draft->delay;

    return task->rewinds != 0 && draft->scheduled && moment > event->wall ? moment - event->wall : 0;
}

struct step step_succeed(char *result)
{
    return (struct step){ .type = STEP_FINISH, .state = STATE_SUCCEEDED, .result = result };
}

struct step step_fail(const char *code, char *message)
{
    return (struct step){ .type = STEP_FINISH,
                          .state = STATE_FAILED,
                          .reason = code,
                          .error_code = code,
                          .error_message = message };
}

struct step step_expire(void)
{
    return step_fail("expired", string_copy("its deadline has passed"));
}

struct step step_refuse(const char *code, const char *message)
{
    return (struct step){ .type = STEP_REFUSE, .error_code = code, .error_message = string_copy(message) };
}

enum state step_state(const struct step *step)
{
    return step->type == STEP_ACT ? STATE_RUNNING : step->state;
}

const char *step_reason(const struct step *step)
{
    if (step->reason != NULL)
        return step->reason;
    return step->reason_text[0] != '\0' ? step->reason_text : NULL;
}

void step_free(struct step *step)
{
    free(step->progress);
    free(step->key);
    free(step->action.order_id);
    free(step->action.reference);
    free(step->action.passed);
    params_free(&step->action.params);
    free(step->result);
    free(step->error_message);
    *step = (struct step){ 0 };
}
