#include "store/advance.h"

#include "base/memory.h"
#include "store/row.h"
#include "store/statement.h"

static void encode(struct statement *statement, struct write *const *writes, size_t count,
                   const struct commit_context *context)
{
    (void)count;
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_moment(statement, ((struct advance *)writes[0])->since);
}

static void decode(const PGresult *result, struct write *const *writes, size_t count)
{
    struct advance *advance = (struct advance *)writes[0];

    (void)count;
    ROW_EACH (row, result) {
        const char *news = row_text(&row);

        advance->next.wait = row_duration(&row); /* the last row has these */
        advance->next.oldest = row_moment(&row);
        if (news != NULL) {
            words_add(&advance->news, span_of(news));
        } else if (!row_is_null(&row)) {
            struct task *task = memory_new(1, sizeof *task);

            row_update_task(&row, task);
            advance->ended(advance->write.arg, task);
            task_free(task);
        }
    }
}

struct write *advance_write(struct advance *advance)
{
    static const struct routine routine = { "SELECT * FROM taskwell.advance($1, $2, $3)", encode, decode,
                                            false };

    advance->write.type = WRITE_ROUTINE;
    advance->write.routine = &routine;
    return &advance->write;
}
