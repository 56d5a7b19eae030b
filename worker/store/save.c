#include "store/save.h"

#include <stdlib.h>

static const char *reason_after(const struct step *step)
{
    return step_state(step) == STATE_SUCCEEDED ? NULL : step_reason(step);
}

/* A rewind may have brought back a fence that the task has had before. */
int32_t save_fence(const struct save *save, const struct commit_context *context)
{
    return save->rewinds == context->rewinds ? save->task->fence : -1;
}

void save_encode(struct statement *statement, struct save *save, bool is_running,
                 const struct commit_context *context)
{
    const struct task *task = save->task;
    const struct step *step = save->step;

    save->saved = false;
    statement_begin_numbered_row(statement);
    statement_text(statement, task->id);
    statement_text(statement, task->tenant);
    statement_moment(statement, task->placed_at);
    statement_integer(statement, save_fence(save, context));
    statement_text(statement, state_name(step_state(step)));
    statement_moment(statement, is_running ? task->started_at : 0);
    statement_text(statement, step->progress ? step->progress : task->progress);
    statement_text(statement, step->result);
    statement_text(statement, step->error_code);
    statement_text(statement, step->error_message);
    statement_text(statement, reason_after(step));
    statement_bool(statement, step->doubtful);
    statement_duration(statement, step->type == STEP_PARK ? step->delay : FOREVER);
    statement_text(statement, step->key);
}

const char *saved_news(struct row *row)
{
    if (!row_is_null(row))
        return NULL;
    row->column = PQfnumber(row->result, "news");
    return row_text(row);
}

static void move_text(char **to, char **from)
{
    free(*to);
    *to = *from;
    *from = NULL;
}

/* The store answers with how the task now stands. It does not echo the texts that it was given. */
void save_decode(struct row *row, struct save *save)
{
    struct task *task = save->task;
    struct step *step = save->step;

    save->saved = true;
    save->head = row_moment(row);
    row_update_task(row, task);
    task->doubtful = step->doubtful;
    if (step->progress != NULL)
        move_text(&task->progress, &step->progress);
    if (step->key != NULL)
        move_text(&task->key, &step->key);
    move_text(&task->result, &step->result);
    move_text(&task->error_message, &step->error_message);
    move_text(&task->error_code, &(char *){ string_copy(step->error_code) });
    move_text(&task->reason, &(char *){ string_copy(reason_after(step)) });
}
