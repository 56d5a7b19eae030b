#include "store/upkeep.h"

#include "shm/counters.h"
#include "store/row.h"

enum { PRUNED_AT_ONCE = 1000 };

static void decode_counts(struct job *job)
{
    struct counters *counters = store_counters(job->store);
    struct row row = { .result = job->query.statements[0].result };

    counters->queued = row_number(&row);
    counters->unknown = row_number(&row);
    counters->needs_person = row_number(&row);
    counters->oldest_due_age = row_number(&row);
}

void store_count_open(struct store *store, struct link *link, struct job *job)
{
    query_add(job_begin(job, store, decode_counts), "SELECT * FROM taskwell.count_open()");
    link_send(link, &job->query);
}

static void decode_pruning(struct job *job)
{
    ((struct pruning *)job)->more =
        row_number(&(struct row){ .result = job->query.statements[0].result }) >= PRUNED_AT_ONCE;
}

void store_prune(struct store *store, struct link *link, struct pruning *pruning, usec retention)
{
    struct statement *call =
        query_add(job_begin(&pruning->job, store, decode_pruning), "SELECT taskwell.prune($1, $2)");

    pruning->more = false;
    statement_duration(call, retention);
    statement_integer(call, PRUNED_AT_ONCE);
    link_send(link, &pruning->job.query);
}
