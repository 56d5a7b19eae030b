/* store/transaction.h - one that is no write of a task. Its caller embeds it, zeroed but for `done` and
 * `arg`, and does not start it again before it is answered. */
#pragma once

#include "store/store.h"

struct transaction {
    void (*done)(void *arg, const struct problem *problem); /* the problem is NULL on success */
    void *arg;

    struct store *store;
    void (*decode)(struct transaction *transaction);
    struct query query;
};

/* For the files of store/. They add their statements to the query, and `decode`, which may be NULL, reads the
 * results. */
struct query *transaction_begin(struct transaction *transaction, struct store *store,
                                void (*decode)(struct transaction *transaction));
