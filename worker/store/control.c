#include "store/control.h"

#include "store/row.h"

static void decode(struct transaction *transaction)
{
    ROW_EACH (row, transaction->query.statements[0].result)
        ((struct control_lookup *)transaction)->found = row_task(&row);
}

void store_find_control(struct store *store, struct link *link, struct control_lookup *lookup,
                        const struct task *task, const struct control_search *search)
{
    struct statement *statement =
        query_add(transaction_begin(&lookup->transaction, store, decode),
                  search->namesake ? "SELECT * FROM taskwell.namesake($1, $2, $3, $4, $5)"
                                   : "SELECT * FROM taskwell.control($1, $2, $3, $4, $5)");

    lookup->found = NULL;
    statement_text(statement, task->kind);
    statement_text(statement, task->target);
    if (search->namesake) {
        statement_text(statement, task->draft.order_id);
        statement_text(statement, task->id);
        statement_text(statement, task->tenant);
    } else {
        statement_text(statement, search->confirmed_by);
        statement_moment(statement, search->since);
        statement_moment(statement, search->before);
    }
    link_send(link, &lookup->transaction.query);
}
