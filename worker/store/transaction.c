#include "store/transaction.h"

static void on_answered(struct query *query)
{
    struct transaction *transaction = query->arg;
    bool committed = query->fate == FATE_COMMITTED;

    if (committed && transaction->decode != NULL)
        transaction->decode(transaction);
    query_clear(query);
    transaction->done(transaction->arg, committed ? NULL : &query->problem);
}

struct query *transaction_begin(struct transaction *transaction, struct store *store,
                                void (*decode)(struct transaction *transaction))
{
    transaction->store = store;
    transaction->decode = decode;
    transaction->query.done = on_answered;
    transaction->query.arg = transaction;
    transaction->query.is_patient = false;
    return &transaction->query;
}
