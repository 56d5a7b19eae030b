#include "store/jobs/take.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/statement.h"

enum { TAKE_WEIGHT = 32 << 10 };

struct job_level *job_levels_add(struct job_levels *levels, struct job_level level)
{
    size_t i = 0;

    while (i < levels->count &&
           (levels->items[i].stage != level.stage || levels->items[i].priority != level.priority))
        i++;
    if (i == levels->count) {
        levels->items = memory_resize(levels->items, ++levels->count, sizeof level);
        levels->items[i] = level;
    }
    levels->items[i].head = MIN(levels->items[i].head, level.head);
    return &levels->items[i];
}

static void encode_take(struct statement *statement, const struct taking *taking)
{
    static const char *const tries[] = {
        [TRY_FIRST] = "first", [TRY_WOKEN] = "woken", [TRY_FURTHER] = "further"
    };

    statement_begin_numbered_row(statement);
    statement_text(statement, taking->tenant);
    statement_text(statement, taking->queue);
    statement_text(statement, taking->id);
    statement_text(statement, tries[taking->try]);
    statement_bool(statement, taking->waits);
    statement_bigint(statement, taking->token);
    statement_integer(statement, (int32_t)taking->wanted);
    statement_bigint(statement, taking->lease);
    statement_text(statement, taking->worker);
    statement_text(statement, taking->run);
    statement_bool(statement, taking->looks_far);
}

static void encode_takes(struct statement *statement, struct write *const *writes, size_t count,
                         const struct commit_context *context)
{
    statement_moment(statement, context->steady);
    statement_bigint(statement, TAKE_MAX_BYTES);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t n = 0; n < count; n++)
        encode_take(statement, (struct taking *)writes[n]);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t n = 0; n < count; n++) {
        const struct job_levels *levels = &((struct taking *)writes[n])->levels;

        for (size_t i = 0; i < levels->count; i++) {
            statement_begin_row(statement);
            statement_integer(statement, (int32_t)n);
            statement_smallint(statement, (int)levels->items[i].stage);
            statement_smallint(statement, levels->items[i].priority);
            statement_moment(statement, levels->items[i].head);
        }
    }
}

static void decode_job(struct taking *taking, struct row *row, usec lease)
{
    if ((taking->count & (taking->count + 1)) == 0)
        taking->jobs = memory_resize(taking->jobs, 2 * taking->count + 1, sizeof *taking->jobs);

    struct taken *taken = &taking->jobs[taking->count++];
    taken->lease = lease;
    taken->token = row_number(row);
    taken->notify_allowed = row_bool(row);

    const char *inputs = row_text(row);
    taken->task = row_task(row);
    taken->task->inputs = string_copy(inputs);
}

static void decode_takes(const PGresult *result, struct write *const *writes, size_t count)
{
    for (size_t n = 0; n < count; n++)
        ((struct taking *)writes[n])->levels.count = 0;
    ROW_EACH (row, result) {
        struct taking *taking = (struct taking *)writes[row_number(&row)];
        const char *what = row_text(&row);
        struct job_level level = { .stage = (enum stage)row_number(&row) };

        level.priority = (int)row_number(&row);
        level.head = row_moment(&row);

        usec amount = row_number(&row);
        if (strcmp(what, "job") == 0) {
            decode_job(taking, &row, amount);
        } else if (strcmp(what, "again") == 0) {
            taking->result = TAKE_REPEATED;
            decode_job(taking, &row, amount);
        } else if (strcmp(what, "level") == 0) {
            job_levels_add(&taking->levels, level);
        } else {
            taking->result = strcmp(what, "served") == 0 ? TAKE_SERVED : TAKE_REPLACED;
            taking->far_look_took = amount;
        }
    }
}

struct write *taking_write(struct taking *taking)
{
    static const struct routine routine = {
        .sql = "SELECT * FROM taskwell.take_jobs($1, $2, $3, $4)",
        .encode = encode_takes,
        .decode = decode_takes,
    };

    taking->result = TAKE_PUT_OFF;
    taking->write.type = WRITE_ROUTINE;
    taking->write.routine = &routine;
    taking->write.weight = TAKE_WEIGHT;
    return &taking->write;
}

void taking_clear(struct taking *taking)
{
    while (taking->count > 0)
        task_free(taking->jobs[--taking->count].task);
    free(taking->jobs);
    free(taking->levels.items);
    taking->jobs = NULL;
    taking->levels = (struct job_levels){ 0 };
}

static void encode_givings(struct statement *statement, struct write *const *writes, size_t count,
                           const struct commit_context *context)
{
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_moment(statement, context->steady);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t n = 0; n < count; n++) {
        const struct giving_back *giving = (struct giving_back *)writes[n];

        for (size_t i = 0; i < MAX(giving->ids.count, 1); i++) {
            statement_begin_row(statement);
            statement_text(statement, giving->tenant);
            statement_bigint(statement, giving->token);
            statement_text(statement, giving->ids.count > 0 ? giving->ids.items[i] : NULL);
        }
    }
}

static void decode_givings(const PGresult *result, struct write *const *writes, size_t count)
{
    (void)count;
    ROW_EACH (row, result) {
        struct task *task = row_task(&row);

        ((struct giving_back *)writes[0])->ended(writes[0]->arg, task);
        task_free(task);
    }
}

struct write *giving_back_write(struct giving_back *giving)
{
    static const struct routine routine = { .sql = "SELECT * FROM taskwell.give_back($1, $2, $3, $4)",
                                            .encode = encode_givings,
                                            .decode = decode_givings };

    giving->write.type = WRITE_ROUTINE;
    giving->write.routine = &routine;
    giving->write.weight = TAKE_WEIGHT;
    return &giving->write;
}
