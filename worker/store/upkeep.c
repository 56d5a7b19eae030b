#include "store/upkeep.h"

#include "shm/counters.h"
#include "store/row.h"

enum { PRUNED_AT_ONCE = 1000 };

static void decode_counts(struct transaction *transaction)
{
    struct counters *counters = store_counters(transaction->store);
    struct row row = { .result = transaction->query.statements[0].result };

    counters->queued = row_number(&row);
    counters->unknown = row_number(&row);
    counters->needs_person = row_number(&row);
    counters->oldest_due_age = row_number(&row);
    if (transaction->query.count > 1 &&
        row_bool(&(struct row){ .result = transaction->query.statements[1].result }))
        counters->disk_is_full = false;
}

void store_count_open(struct store *store, struct link *link, struct transaction *transaction)
{
    query_add(transaction_begin(transaction, store, decode_counts), "SELECT * FROM taskwell.count_open()");
    if (store_counters(store)->disk_is_full)
        query_add(&transaction->query, "SELECT taskwell.has_room()");
    link_send(link, &transaction->query);
}

static void decode_pruning(struct transaction *transaction)
{
    ((struct pruning *)transaction)->more =
        row_number(&(struct row){ .result = transaction->query.statements[0].result }) >= PRUNED_AT_ONCE;
}

void store_prune(struct store *store, struct link *link, struct pruning *pruning, usec retention)
{
    struct statement *call = query_add(transaction_begin(&pruning->transaction, store, decode_pruning),
                                       "SELECT taskwell.prune($1, $2)");

    pruning->more = false;
    statement_duration(call, retention);
    statement_integer(call, PRUNED_AT_ONCE);
    link_send(link, &pruning->transaction.query);
}
