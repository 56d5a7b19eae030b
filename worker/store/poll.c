#include "store/poll.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/row.h"

/* The statements of a poll. */
enum { CLOCK, POLL, ROSTER, ARRIVALS };

/* False, having moved on to the last column, for a row without a level. */
static bool read_level(struct row *row, level_fn *found, void *arg)
{
    struct level_key level = { .tenant = row_text(row) };

    level.kind = row_text(row);
    level.target = row_text(row);
    level.stage = (enum stage)row_number(row);
    level.priority = (int)row_number(row);

    usec head = row_moment(row);
    bool allowed = row_bool(row);
    if (level.tenant != NULL)
        found(arg, &level, head, allowed);
    return level.tenant != NULL;
}

static void decode_roster(struct poll *poll, const PGresult *result)
{
    poll->roster = PQntuples(result) > 0 ? memory_new(1, sizeof *poll->roster) : NULL;
    ROW_EACH (row, result) {
        poll->roster_version = (int32_t)row_number(&row);

        const char *kind = row_text(&row), *name = row_text(&row), *tenant = row_text(&row);
        if (tenant != NULL) {
            words_add(&poll->roster->tenants, span_of(tenant));
        } else {
            words_add(&poll->roster->paused_kinds, span_of(kind));
            words_add(&poll->roster->paused_names, span_of(name));
        }
    }
}

void roster_free(struct roster *roster)
{
    if (roster == NULL)
        return;
    words_free(&roster->paused_kinds);
    words_free(&roster->paused_names);
    words_free(&roster->tenants);
    free(roster);
}

static void decode_poll(struct transaction *transaction)
{
    struct poll *poll = (struct poll *)transaction;
    const struct statement *results = transaction->query.statements;
    struct row answer = { .result = results[POLL].result };

    store_read_clock(transaction->store, results[CLOCK].result, transaction->query.sent_at);
    poll->wait = row_duration(&answer);
    poll->notified = row_bool(&answer);
    poll->flow_work.wait = row_duration(&answer);
    poll->flow_work.oldest = row_moment(&answer);
    decode_roster(poll, results[ROSTER].result);
    ROW_EACH (row, results[ARRIVALS].result) {
        if (!read_level(&row, poll->arrived, transaction->arg)) {
            free(poll->snapshot);
            poll->snapshot = string_copy(row_text(&row));
        }
    }
}

void store_poll(struct store *store, struct link *link, struct poll *poll)
{
    struct query *query = transaction_begin(&poll->transaction, store, decode_poll);

    query_add(query, "SELECT * FROM taskwell.clock()");

    struct statement *statement =
        query_add(query, "SELECT * FROM taskwell.poll($1, $2, $3, $4, $5), taskwell.next_advance(now() - "
                         "nullif($3, 0) * interval '1 us')");
    statement_moment(statement, steady_now(store_clock(store), clock_monotonic()));
    statement_moment(statement, poll->was_wall);
    statement_bigint(statement, poll->lookback);
    statement_bool(statement, poll->listens);
    statement_bool(statement, poll->sleeps);
    statement_integer(query_add(query, "SELECT * FROM taskwell.roster($1)"), poll->roster_version);
    statement_text(query_add(query, "SELECT * FROM taskwell.arrivals($1::pg_snapshot)"), poll->snapshot);
    link_send(link, query);
}

bool notification_read(const char *payload, level_fn *arrived, void *arg)
{
    char *copy = string_copy(payload), *rest = copy, *words[6];
    size_t count = 0;

    while (count < 6 && (words[count] = strsep(&rest, " ")) != NULL)
        count++;

    /* Anyone may notify, so what it says is only taken if it could do no harm. */
    long long stage = count == 6 ? strtoll(words[0], NULL, 10) : -1, priority = 0, head = 0;
    if (count == 6) {
        priority = strtoll(words[1], NULL, 10);
        head = strtoll(words[2], NULL, 10);
    }
    bool valid = rest == NULL && stage >= STAGE_UNTRIED && stage <= STAGE_IN_DOUBT && priority >= INT8_MIN &&
                 priority <= INT8_MAX && head > 0 && head <= UINT32_MAX * SECOND;
    if (valid)
        arrived(arg, &(struct level_key){ words[3], words[4], words[5], (enum stage)stage, (int)priority },
                head, true);
    free(copy);
    return valid;
}

static void decode_sweep(struct transaction *transaction)
{
    ROW_EACH (row, transaction->query.statements[0].result)
        read_level(&row, ((struct sweep *)transaction)->found, transaction->arg);
}

void store_sweep(struct store *store, struct link *link, struct sweep *sweep)
{
    struct query *query = transaction_begin(&sweep->transaction, store, decode_sweep);

    query_add(query, "SELECT * FROM taskwell.levels()");
    query->is_patient = true;
    link_send(link, query);
}

void store_pause(struct store *store, struct link *link, struct transaction *transaction, const char *kind,
                 const char *name, bool paused)
{
    struct query *query = transaction_begin(transaction, store, NULL);
    struct statement *statement = query_add(query, "SELECT taskwell.pause($1, $2, $3)");

    statement_text(statement, kind);
    statement_text(statement, name);
    statement_bool(statement, paused);
    link_send(link, query);
}
