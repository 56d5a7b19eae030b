#include "store/jobs/succeed.h"

#include "base/memory.h"
#include "store/row.h"
#include "store/statement.h"
#include "store/store.h"

static void encode_successes(struct statement *statement, struct write *const *writes, size_t count,
                             const struct commit_context *context)
{
    int32_t number = 0;

    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t n = 0; n < count; n++) {
        struct job_successes *successes = (struct job_successes *)writes[n];

        successes->sends++;
        for (size_t i = 0; successes->sends == 1 && i < successes->count; i++) {
            const struct job_success *success = &successes->items[i];

            statement_begin_row(statement);
            statement_integer(statement, number + (int32_t)i);
            statement_text(statement, success->key.id);
            statement_text(statement, success->key.tenant);
            statement_text(statement, successes->queue);
            statement_bigint(statement, success->token);
            statement_text(statement, success->report->result);
            statement_text(statement, success->report->progress);
        }
        number += (int32_t)successes->count;
    }
}

static struct job_success *success_numbered(struct write *const *writes, size_t number)
{
    while (number >= ((struct job_successes *)*writes)->count)
        number -= ((struct job_successes *)*writes++)->count;
    return &((struct job_successes *)*writes)->items[number];
}

static void decode_successes(const PGresult *result, struct write *const *writes, size_t count)
{
    (void)count;
    ROW_EACH (row, result) {
        size_t number = (size_t)row_number(&row);
        const char *news = row_text(&row), *request_id = row_text(&row);
        struct job_success *success = success_numbered(writes, number);

        if (news != NULL) {
            store_tell_news(((struct job_successes *)writes[0])->store, news);
        } else if (row_is_null(&row)) {
            success->request_id = string_copy(request_id);
        } else {
            success->ended = true;
            success->cancel_requested = row_bool(&row);
        }
    }
}

struct write *job_successes_write(struct job_successes *successes)
{
    static const struct routine routine = { .sql = "SELECT * FROM taskwell.succeed_jobs($1, $2, $3)",
                                            .encode = encode_successes,
                                            .decode = decode_successes,
                                            .goes_first = true }; /* as moves do */

    successes->write.type = WRITE_ROUTINE;
    successes->write.routine = &routine;
    successes->write.weight = 0;
    for (size_t i = 0; i < successes->count; i++)
        successes->write.weight += MOVE_WEIGHT + span_of(successes->items[i].report->result).size;
    return &successes->write;
}
