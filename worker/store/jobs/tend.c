#include "store/jobs/tend.h"

#include <string.h>

#include "store/row.h"

static void decode_tending(struct transaction *transaction)
{
    struct tending *tending = (struct tending *)transaction;

    ROW_EACH (row, transaction->query.statements[0].result) {
        const char *what = row_text(&row);
        struct neglected_job job = { .key.id = row_text(&row), .has_lapsed = strcmp(what, "lapsed") == 0 };

        job.key.tenant = row_text(&row);
        job.tenant_known = row_bool(&row);
        job.notify_allowed = row_bool(&row);
        if (job.key.id != NULL)
            tending->found(transaction->arg, &job);
        else
            tending->is_ticking = true;
    }
}

void store_tend_jobs(struct store *store, struct link *link, struct tending *tending,
                     const struct job_key *checked, size_t count)
{
    struct query *query = transaction_begin(&tending->transaction, store, decode_tending);
    struct statement *statement = query_add(query, "SELECT * FROM taskwell.tend_jobs($1, $2, $3, $4, $5)");

    tending->is_ticking = false;
    statement_moment(statement, steady_now(store_clock(store), clock_monotonic()));
    statement_bool(statement, tending->lapses);
    statement_bool(statement, tending->tidies);
    statement_integer(statement, TENDED_AT_ONCE);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < count; i++) {
        statement_begin_numbered_row(statement);
        statement_text(statement, checked[i].id);
        statement_text(statement, checked[i].tenant);
    }
    link_send(link, query);
}
