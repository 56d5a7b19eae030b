#include "store/endpoint_work.h"

#include "store/endpoints.h"
#include "store/row.h"

static void decode_review(struct transaction *transaction)
{
    struct endpoint_review *review = (struct endpoint_review *)transaction;

    ROW_EACH (row, review->records->result) {
        const char *tenant = row_text(&row), *name = row_text(&row);

        review->closed(transaction->arg, tenant, name, row_text(&row));
    }
    ROW_EACH (row, review->seen->result) {
        size_t number = (size_t)row_number(&row);
        struct endpoint_row endpoint = row_endpoint(&row);

        review->changed(transaction->arg, number, endpoint.name ? &endpoint : NULL);
    }
}

void endpoint_review_begin(struct endpoint_review *review, struct store *store)
{
    struct query *query = transaction_begin(&review->transaction, store, decode_review);

    review->records = query_add(query, "SELECT * FROM taskwell.note_calls($1, $2)");
    statement_moment(review->records, steady_now(store_clock(store), clock_monotonic()));
    statement_begin_array(review->records, ELEMENT_ROW);
    review->seen = query_add(query, "SELECT n, (endpoint).* FROM taskwell.changed_endpoints($1)");
    statement_begin_array(review->seen, ELEMENT_ROW);
}

void endpoint_review_add_record(struct endpoint_review *review, const char *tenant, const char *name,
                                const struct call_record *record)
{
    statement_begin_row(review->records);
    statement_text(review->records, tenant);
    statement_text(review->records, name);
    statement_text(review->records, record->uid);
    statement_bigint(review->records, record->revision);
    statement_bool(review->records, record->succeeded);
    statement_text(review->records, record->failure[0] != '\0' ? record->failure : NULL);
    statement_bool(review->records, record->gone);
    statement_moment(review->records,
                     steady_now(store_clock(review->transaction.store), record->failing_since));
}

void endpoint_review_add_seen(struct endpoint_review *review, const char *tenant, const char *name,
                              int64_t revision)
{
    statement_begin_numbered_row(review->seen);
    statement_text(review->seen, tenant);
    statement_text(review->seen, name);
    statement_bigint(review->seen, revision);
}

void endpoint_review_send(struct endpoint_review *review, struct link *link)
{
    link_send(link, &review->transaction.query);
}
