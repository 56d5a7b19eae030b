/* store/endpoint_work.h - what the scheduler asks about endpoints: their rows, and whether their calls
 * disable them. */
#pragma once

#include "catalog/endpoint.h"
#include "store/transaction.h"

/* One transaction, which takes in the records first. See sql/endpoints/health.sql. */
struct endpoint_review {
    struct transaction transaction;

    /* Both are called with the transaction's `arg` before it is done. `cause` is NULL unless this disabled
     * the endpoint. `number` counts the calls of endpoint_review_add_seen(), and a NULL row is a deleted one.
     */
    void (*closed)(void *arg, const char *tenant, const char *name, const char *cause);
    void (*changed)(void *arg, size_t number, const struct endpoint_row *row);

    struct statement *records, *seen;
};

void endpoint_review_begin(struct endpoint_review *review, struct store *store);
void endpoint_review_add_record(struct endpoint_review *review, const char *tenant, const char *name,
                                const struct call_record *record);
void endpoint_review_add_seen(struct endpoint_review *review, const char *tenant, const char *name,
                              int64_t revision);
void endpoint_review_send(struct endpoint_review *review, struct link *link);
