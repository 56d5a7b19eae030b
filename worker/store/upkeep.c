#include "store/upkeep.h"

#include <string.h>

#include "shm/counters.h"
#include "store/jobs/queues.h"
#include "store/row.h"

enum { PRUNED_AT_ONCE = 1000 };

/* The statements of a count. */
enum { OPEN, NEEDING_PERSON, QUEUES, ROOM };

static void decode_needing_person(struct store *store, const PGresult *result)
{
    struct counted_suppliers counted = { 0 };

    ROW_EACH (row, result) {
        strncpy(counted.items[counted.count].name, row_text(&row), COUNTED_NAME_MAX);
        counted.items[counted.count++].tasks = row_number(&row);
    }
    segment_lock(store_segment(store));
    store_counters(store)->needing_person = counted;
    segment_unlock(store_segment(store));
}

static void decode_counts(struct transaction *transaction)
{
    struct counters *counters = store_counters(transaction->store);
    const struct statement *results = transaction->query.statements;
    struct row row = { .result = results[OPEN].result };

    counters->queued = row_number(&row);
    counters->unknown = row_number(&row);
    counters->needs_person = row_number(&row);
    counters->oldest_due_age = row_number(&row);
    counters->counted_at = clock_monotonic();
    decode_needing_person(transaction->store, results[NEEDING_PERSON].result);
    queue_count_share(transaction->store, results[QUEUES].result);
    if (transaction->query.count > ROOM && row_bool(&(struct row){ .result = results[ROOM].result }))
        counters->disk_is_full = false;
}

void store_count_open(struct store *store, struct link *link, struct transaction *transaction)
{
    query_add(transaction_begin(transaction, store, decode_counts), "SELECT * FROM taskwell.count_open()");
    statement_integer(query_add(&transaction->query, "SELECT * FROM taskwell.count_needing_person($1)"),
                      SUPPLIERS_COUNTED);
    queue_count_add(&transaction->query);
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

    /* An event goes with all its deliveries. If that outlasts the time-out, retention must not end there. */
    pruning->transaction.query.is_patient = pruning->transaction.query.fate != FATE_COMMITTED;
    pruning->more = false;
    statement_duration(call, retention);
    statement_integer(call, PRUNED_AT_ONCE);
    link_send(link, &pruning->transaction.query);
}
