#include "store/upkeep.h"

#include "store/private.h"
#include "store/row.h"

#define PROMPT_ANSWER (5 * MILLISECOND)

enum { PRUNED_AT_ONCE = 1000 };

static void on_job_done(struct query *query)
{
    struct job *job = query->arg;
    bool committed = query->fate == FATE_COMMITTED;

    job->count = 0;
    job->again = false;
    if (committed)
        job->decode(job, query->statements[0].result);
    query_clear(query);
    job->done(job, committed ? NULL : &query->problem);
}

static struct statement *begin(struct store *store, struct job *job, const char *sql,
                               void (*decode)(struct job *, const PGresult *))
{
    job->store = store;
    job->decode = decode;
    job->query.done = on_job_done;
    job->query.arg = job;
    return query_add(&job->query, sql);
}

bool store_has_doubts(const struct store *store)
{
    return store->tickets.doubted_count > 0;
}

static void decode_renewal(struct job *job, const PGresult *result)
{
    struct tickets *tickets = &job->store->tickets;

    ROW_EACH (row, result) {
        int64_t settled = row_number(&row);
        for (size_t i = 0; i < tickets->doubted_count; i++) {
            if (tickets->doubted[i] == settled)
                tickets->doubted[i] = tickets->doubted[--tickets->doubted_count];
        }
    }
    job->again = store_has_doubts(job->store);
}

void store_renew(struct store *store, struct job *job, const char *held, const char *lanes)
{
    struct statement *call =
        begin(store, job, "SELECT taskwell.renew($1, $2, $3, $4, $5, $6, $7)", decode_renewal);
    struct buffer doubted = { 0 };

    for (size_t i = 0; i < store->tickets.doubted_count; i++)
        buffer_printf(&doubted, "%s%lld", i > 0 ? "," : "", (long long)store->tickets.doubted[i]);
    statement_bigint(call, store->setup.lease);
    statement_text(call, store->setup.home);
    statement_duration(call, store->setup.server->lease);
    statement_bigint(call, writers_floor(store->writers));
    statement_text(call, held);
    statement_span(call, buffer_span(&doubted));
    statement_text(call, lanes);
    buffer_free(&doubted);
    link_send(store->control_link, &job->query);
}

static void decode_reaping(struct job *job, const PGresult *result)
{
    struct row row = { .result = result };

    job->count = row_number(&row);
    job->again = !row_bool(&row);
}

void store_reap(struct store *store, struct job *job, int64_t newest, const char *alive, bool in_touch)
{
    struct statement *call = begin(store, job, "SELECT * FROM taskwell.reap($1, $2, $3, $4)", decode_reaping);

    statement_text(call, store->setup.home);
    statement_bigint(call, newest);
    statement_text(call, alive);
    statement_bool(call, in_touch);
    link_send(store->control_link, &job->query);
}

/* A reading is late by the time that its answer took, so a slow one may only move the clock forward. */
static void set_clock(struct store *store, usec reading, usec sent_at)
{
    usec now = clock_monotonic();

    if (now - sent_at < PROMPT_ANSWER || reading - now > store->clock_offset ||
        reading - sent_at < store->clock_offset)
        store->clock_offset = reading - now;
}

static void decode_poll(struct job *job, const PGresult *result)
{
    ROW_EACH (row, result) {
        const char *lane = row_text(&row);
        struct place head = { .priority = (int)row_number(&row) };

        head.due_at = row_moment(&row);
        if (lane != NULL)
            job->due_lane(job->arg, lane, head, row_bool(&row));
        else
            set_clock(job->store, head.due_at, job->query.sent_at);
    }
}

void store_poll(struct store *store, struct job *job)
{
    begin(store, job, "SELECT * FROM taskwell.due()", decode_poll);
    link_send(store->control_link, &job->query);
}

static void decode_census(struct job *job, const PGresult *result)
{
    struct counters *counters = job->store->setup.counters;
    struct row row = { .result = result };

    counters->queued = row_number(&row);
    counters->unknown = row_number(&row);
    counters->needs_person = row_number(&row);
    counters->oldest_due_age = row_number(&row);
}

void store_census(struct store *store, struct job *job)
{
    begin(store, job, "SELECT * FROM taskwell.census()", decode_census);
    link_send(store->query_link, &job->query);
}

static void decode_pruning(struct job *job, const PGresult *result)
{
    job->count = row_number(&(struct row){ .result = result });
    job->again = job->count == PRUNED_AT_ONCE;
}

void store_prune(struct store *store, struct job *job)
{
    struct statement *call = begin(store, job, "SELECT taskwell.prune($1, $2)", decode_pruning);

    statement_duration(call, store->setup.server->retention);
    statement_integer(call, PRUNED_AT_ONCE);
    link_send(store->query_link, &job->query);
}
