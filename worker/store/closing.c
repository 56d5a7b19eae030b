#include "store/closing.h"

#include "store/row.h"
#include "store/statement.h"

enum { CLOSED_AT_ONCE = 500 };

static void encode(struct statement *statement, struct write *const *writes, size_t count,
                   const struct commit_context *context)
{
    const struct closing *closing = (struct closing *)writes[0];

    (void)count;
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_text(statement, closing->tenant);
    statement_text(statement, closing->name);
    statement_integer(statement, CLOSED_AT_ONCE);
}

static void decode(const PGresult *result, struct write *const *writes, size_t count)
{
    struct closing *closing = (struct closing *)writes[0];

    (void)count;
    closing->count = (size_t)PQntuples(result);
    ROW_EACH (row, result) {
        struct task *task = row_task(&row);

        closing->ended(closing->arg, task);
        task_free(task);
    }
}

struct write *closing_write(struct closing *closing,
                            void (*done)(struct write *, enum write_outcome, const struct problem *))
{
    static const struct routine routine = { "SELECT * FROM taskwell.close_deliveries($1, $2, $3, $4, $5)",
                                            encode, decode, false };

    closing->write = (struct write){ .type = WRITE_ROUTINE, .routine = &routine, .done = done };
    return &closing->write;
}
