#include "store/endpoint_work.h"

#include <stdlib.h>

#include "base/json.h"
#include "store/endpoints.h"
#include "store/row.h"

static void encode_claims(struct statement *statement, struct write *const *writes, size_t count,
                          const struct commit_context *context)
{
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < count; i++) {
        const struct delivery_claim *demand = (struct delivery_claim *)writes[i];
        const struct claim *claim = &demand->claim;

        statement_begin_numbered_row(statement);
        statement_text(statement, claim->level.tenant);
        statement_text(statement, claim->level.target);
        statement_bigint(statement, demand->revision);
        statement_smallint(statement, (int)claim->level.stage);
        statement_smallint(statement, claim->level.priority);
        statement_moment(statement, claim->head);
        statement_integer(statement, (int32_t)claim->wanted);
        statement_bool(statement, claim->newest);
        statement_text(statement, claim->opening.progress);
    }
}

/* To free. Empty if the event has none. */
static char *payload_of_event(const char *draft, const char *filled)
{
    struct problem ignored;
    struct json *root = json_parse(span_of(filled ? filled : draft), 1, &ignored);
    const struct json *value = json_member(root, "payload");
    char *payload = value == NULL || value->type == JSON_NULL ? string_copy("")
                    : filled != NULL                          ? json_text(value)
                                                              : span_copy(value->raw);

    free(root);
    return payload;
}

static bool is_of_same_event(const struct task *one, const struct task *other)
{
    return other != NULL && one->announces != NULL && span_is(span_of(other->announces), one->announces) &&
           span_is(span_of(other->tenant), one->tenant);
}

static void decode_claims(const PGresult *result, struct write *const *writes, size_t count)
{
    const struct task *last = NULL;

    (void)count;
    ROW_EACH (row, result) {
        struct delivery_claim *demand = (struct delivery_claim *)writes[row_number(&row)];
        struct claim *claim = &demand->claim;

        demand->outdated = row_bool(&row);
        demand->has_more = row_bool(&row);
        if (demand->outdated)
            continue;

        usec place = row_moment(&row);
        const char *draft = row_text(&row), *filled = row_text(&row);
        struct task *task = row_task(&row);

        if (!claim->newest && place > claim->head)
            claim->head = place;
        if (draft != NULL)
            task_set_payload(task, payload_of_event(draft, filled));
        else if (is_of_same_event(task, last) && last->payload != NULL)
            task_set_payload(task, string_copy(last->payload));
        last = claim->tasks[claim->count++].task = task;
    }
}

const struct routine claim_deliveries = { "SELECT * FROM taskwell.claim_deliveries($1, $2, $3)",
                                          encode_claims, decode_claims, false };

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
