#include "store/fan_out.h"

#include <sys/param.h>

#include "store/row.h"
#include "store/statement.h"

/* Most accounts have a few endpoints. The rest of a large one must not hold up the orders' commit. */
enum { FIRST_STRETCH = 16, STRETCH = 1000, WEIGHT_OF_DELIVERY = 4 << 10 /* as any insert */ };

static bool is_small(const struct fan_out *fan_out)
{
    return fan_out->task->draft.kind == &kind_event && fan_out->action->passed == NULL;
}

static void encode(struct statement *statement, struct write *const *writes, size_t count,
                   const struct commit_context *context)
{
    statement_moment(statement, context->steady);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < count; i++) {
        const struct fan_out *fan_out = (struct fan_out *)writes[i];
        const struct task *task = fan_out->task;

        statement_begin_numbered_row(statement);
        statement_text(statement, task->id);
        statement_text(statement, task->tenant);
        statement_integer(statement, task->fence);
        statement_integer(statement, is_small(fan_out) ? FIRST_STRETCH : STRETCH);
        statement_text(statement, fan_out->action->passed ? fan_out->action->passed : "");
        statement_text(statement, task->draft.endpoint);
        statement_text(statement, task->draft.type);
        statement_text(statement, fan_out->action->key);
        statement_moment(statement, MAX(task->draft.since, 0));
        statement_moment(statement, MAX(MIN(task->draft.until, task->started_at), 1));
        statement_bool(statement, task->draft.all);
    }
}

static void decode(const PGresult *result, struct write *const *writes, size_t count)
{
    (void)count;
    ROW_EACH (row, result) {
        struct fan_out *fan_out = (struct fan_out *)writes[row_number(&row)];

        fan_out->held = true;
        fan_out->deliveries = (int)row_number(&row);
        fan_out->passed = string_copy(row_text(&row));
        fan_out->refusal = string_copy(row_text(&row));
        fan_out->head = row_moment(&row);
        fan_out->due = string_copy(row_text(&row));
    }
}

bool fan_out_prepare(struct fan_out *fan_out, const struct task *task, const struct action *action)
{
    static const struct routine event = { "SELECT * FROM taskwell.fan_out($1, $2)", encode, decode, false },
                                replay = { "SELECT * FROM taskwell.replay($1, $2)", encode, decode, false };

    *fan_out = (struct fan_out){ .write = { .type = WRITE_ROUTINE,
                                            .weight = (size_t)FIRST_STRETCH * WEIGHT_OF_DELIVERY,
                                            .routine = task->draft.kind == &kind_event ? &event : &replay },
                                 .task = task,
                                 .action = action };
    return is_small(fan_out);
}
