#include "store/jobs/read.h"

#include "store/row.h"

enum { READ_MAX_BYTES = 16 << 20 };

static void decode_reading(struct transaction *transaction)
{
    ROW_EACH (row, transaction->query.statements[0].result)
        ((struct job_reading *)transaction)->found(transaction->arg, row_task(&row));
}

void store_read_jobs(struct store *store, struct link *link, struct job_reading *reading,
                     const struct job_key *keys, size_t count, const struct numbers *renewals)
{
    struct query *query = transaction_begin(&reading->transaction, store, decode_reading);
    struct statement *statement = query_add(query, "SELECT * FROM taskwell.read_jobs($1, $2, $3, $4)");

    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < count; i++)
        statement_text(statement, keys[i].id);
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < count; i++)
        statement_text(statement, keys[i].tenant);
    statement_begin_array(statement, ELEMENT_BIGINT);
    for (size_t i = 0; i < renewals->count; i++)
        statement_bigint(statement, renewals->items[i]);
    statement_end_array(statement);
    statement_bigint(statement, READ_MAX_BYTES);
    link_send(link, query);
}
