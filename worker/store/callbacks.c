#include "store/callbacks.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/row.h"

void candidates_clear(struct candidates *candidates)
{
    while (candidates->count > 0)
        task_free(candidates->tasks[--candidates->count]);
    free(candidates->tasks);
    candidates->tasks = NULL;
}

static void decode_candidates(struct transaction *transaction)
{
    struct candidates *candidates = (struct candidates *)transaction;
    const PGresult *result = transaction->query.statements[0].result;

    candidates->tasks = memory_new((size_t)PQntuples(result) + 1, sizeof(struct task *));
    ROW_EACH (row, result)
        candidates->tasks[candidates->count++] = row_task(&row);
}

void store_find_candidates(struct store *store, struct link *link, struct candidates *candidates,
                           const char *supplier, const char *key_start, const char *order_id)
{
    struct statement *statement =
        query_add(transaction_begin(&candidates->transaction, store, decode_candidates),
                  "SELECT * FROM taskwell.candidates($1, $2, $3)");

    candidates_clear(candidates);
    statement_text(statement, supplier);
    statement_text(statement, key_start);
    statement_text(statement, order_id);
    link_send(link, &candidates->transaction.query);
}

static void decode_contradiction(struct transaction *transaction)
{
    ROW_EACH (row, transaction->query.statements[0].result)
        ((struct contradiction *)transaction)->marked = row_bool(&row);
}

void store_contradict(struct store *store, struct link *link, struct contradiction *contradiction,
                      const struct task *task)
{
    struct statement *statement =
        query_add(transaction_begin(&contradiction->transaction, store, decode_contradiction),
                  "SELECT taskwell.contradict($1, $2, $3, $4)");

    statement_text(statement, task->id);
    statement_text(statement, task->tenant);
    statement_moment(statement, task->created_at);
    statement_bool(statement, task->retried);
    link_send(link, &contradiction->transaction.query);
}
