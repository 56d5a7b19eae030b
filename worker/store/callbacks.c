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

static void encode_searches(struct statement *statement, struct write *const *writes, size_t count,
                            const struct commit_context *context)
{
    (void)context;
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < count; i++) {
        const struct candidates *candidates = (struct candidates *)writes[i];

        statement_begin_numbered_row(statement);
        statement_text(statement, candidates->supplier);
        statement_text(statement, candidates->key_start);
        statement_text(statement, candidates->order_id);
    }
}

static void decode_searches(const PGresult *result, struct write *const *writes, size_t count)
{
    (void)count;
    ROW_EACH (row, result) {
        struct candidates *candidates = (struct candidates *)writes[row_number(&row)];

        candidates->tasks = memory_resize(candidates->tasks, candidates->count + 1, sizeof(struct task *));
        candidates->tasks[candidates->count++] = row_task(&row);
    }
}

struct write *candidates_search(struct candidates *candidates,
                                void (*done)(struct write *, enum write_outcome, const struct problem *),
                                void *arg)
{
    static const struct routine routine = { "SELECT n, (task).* FROM taskwell.candidates($1)",
                                            encode_searches, decode_searches, false };

    candidates_clear(candidates);
    candidates->write = (struct write){
        .type = WRITE_ROUTINE, .routine = &routine, .weight = READING_WEIGHT, .done = done, .arg = arg
    };
    return &candidates->write;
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
