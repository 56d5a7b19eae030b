#include "store/bulk_batch.h"

#include <stdlib.h>

#include "store/row.h"

void bulk_batch_clear(struct bulk_batch *batch)
{
    for (struct bulk_task *task = batch->tasks; task < batch->tasks + batch->count; task++) {
        free(task->id);
        free(task->tenant);
        free(task->code);
        free(task->detail);
    }
    free(batch->actor);
    free(batch->note);
    batch->actor = batch->note = NULL;
    batch->count = 0;
}

static void decode_batch(struct transaction *transaction)
{
    struct bulk_batch *batch = (struct bulk_batch *)transaction;

    bulk_batch_clear(batch);
    ROW_EACH (row, transaction->query.statements[transaction->query.count - 1].result) {
        struct bulk_task *task = &batch->tasks[batch->count++];

        batch->bulk = row_number(&row);
        bulk_action_named(row_text(&row), &batch->action);
        batch->force = row_bool(&row);

        const char *actor = row_text(&row);
        const char *note = row_text(&row);
        if (batch->actor == NULL) {
            batch->actor = string_copy(actor);
            batch->note = string_copy(note);
        }
        *task = (struct bulk_task){ .n = (int32_t)row_number(&row) };
        task->id = string_copy(row_text(&row));
        task->tenant = string_copy(row_text(&row));
        task->has_attempt = !row_is_null(&row);
        task->attempt = row_number(&row);
        task->is_there = row_bool(&row);
        task->has_moved = row_bool(&row);
    }
}

static void add_verdicts(struct query *query, const struct bulk_batch *batch, int64_t lease)
{
    struct statement *statement =
        query_add(query, "SELECT taskwell.note_bulk_batch($1, $2, $3::taskwell.bulk_answer[])");

    statement_bigint(statement, lease);
    statement_bigint(statement, batch->bulk);
    statement_begin_array(statement, ELEMENT_ROW);
    for (const struct bulk_task *task = batch->tasks; task < batch->tasks + batch->count; task++) {
        if (task->verdict == BULK_IN_DOUBT)
            continue;
        statement_begin_row(statement);
        statement_integer(statement, task->n);
        statement_text(statement, task->verdict == BULK_NOT_ASKED ? "again" : task->code);
        statement_text(statement, task->detail);
    }
}

void store_exchange_bulk_batch(struct store *store, struct link *link, struct bulk_batch *batch,
                               int64_t lease, bool takes)
{
    struct query *query = transaction_begin(&batch->transaction, store, decode_batch);

    if (batch->count > 0)
        add_verdicts(query, batch, lease);

    struct statement *statement = query_add(query, "SELECT * FROM taskwell.take_bulk_batch($1, $2) WHERE $3");
    statement_bigint(statement, lease);
    statement_integer(statement, BULK_BATCH_SIZE);
    statement_bool(statement, takes);
    link_send(link, query);
}
