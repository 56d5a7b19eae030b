#include "store/lease.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "store/row.h"
#include "task/kind.h"
#include "task/permit.h"

/* How long a new timeline waits for other daemons' marks, at least. */
#define LEAST_PATIENCE (5 * SECOND)

/* The statements of a renewal. Registering comes last, when it comes at all. */
enum { STEPS, JUDGING, SETTLE, RENEW, CLOCK, LEASES };

static void add_numbers(struct statement *statement, const struct numbers *numbers)
{
    for (size_t i = 0; i < numbers->count; i++)
        statement_bigint(statement, numbers->items[i]);
}

static void add_target(struct statement *statement, const struct kind *kind, const char *name,
                       const struct task_event *event)
{
    struct opening opening = kind->open ? kind->open(name, event) : (struct opening){ 0 };

    statement_begin_row(statement);
    statement_text(statement, kind->name);
    statement_text(statement, name);
    statement_bool(statement, opening.unrepeatable);
    statement_bool(statement, false);
    free(opening.progress);
}

static void add_permission(struct statement *statement, const struct tenant *tenant, const struct kind *kind,
                           const char *pattern)
{
    statement_begin_row(statement);
    statement_text(statement, tenant->name);
    statement_text(statement, kind->name);
    statement_text(statement, pattern);
}

static void add_permissions(struct statement *statement, const struct catalog *catalog,
                            const struct tenant *tenant, const struct kind *kind)
{
    const struct words *patterns = kind->target == TARGET_SUPPLIER ? &tenant->suppliers : &tenant->commands;

    if (kind->target == TARGET_NONE || kind->target == TARGET_ENDPOINT) {
        if (permit_lane(catalog, tenant->name, kind, ""))
            add_permission(statement, tenant, kind, "");
        return;
    }
    for (size_t i = 0; i < patterns->count; i++)
        add_permission(statement, tenant, kind, patterns->items[i]);
    for (size_t i = 0; kind->target == TARGET_SUPPLIER && catalog->open && i < catalog->supplier_count; i++)
        if (catalog_supplier_for(catalog, tenant->name, catalog->suppliers[i].name) != NULL)
            add_permission(statement, tenant, kind, catalog->suppliers[i].name);
}

static void add_registration(struct query *query, const char *instance, const struct task_event *event)
{
    const struct catalog *catalog = event->catalog;
    struct statement *statement = query_add(query, "SELECT taskwell.register($1, $2, $3)");

    statement_text(statement, instance);
    statement_begin_array(statement, ELEMENT_ROW);
    for (const struct kind *const *kind = kinds; *kind != NULL; kind++)
        for (size_t i = 0; kind_target(*kind, catalog, i) != NULL; i++)
            add_target(statement, *kind, kind_target(*kind, catalog, i), event);
    statement_begin_array(statement, ELEMENT_ROW);
    for (const struct kind *const *kind = kinds; *kind != NULL; kind++)
        for (size_t i = 0; i < catalog->tenant_count; i++)
            add_permissions(statement, catalog, &catalog->tenants[i], *kind);
}

static void note_renewal(struct renewal *renewal, const PGresult *result)
{
    struct mark *mark = store_mark(renewal->transaction.store);
    struct row row = { .result = result };
    int32_t rewinds = (int32_t)row_number(&row);

    if (rewinds != mark->rewinds) /* the commit that it names is gone, and that is dealt with */
        mark->commit = 0;
    mark->rewinds = rewinds;
    mark->synchronous = row_bool(&row);
    mark->renewal = renewal->number;
    store_note_mark(renewal->transaction.store);
}

static void decode_renewal(struct transaction *transaction)
{
    struct renewal *renewal = (struct renewal *)transaction;
    const struct statement *results = transaction->query.statements;
    struct span trust = span_of(row_text(&(struct row){ .result = results[JUDGING].result }));

    renewal->trust = span_is(trust, "trusted")   ? TRUST_WHOLE
                     : span_is(trust, "rewound") ? TRUST_REWOUND
                                                 : TRUST_UNPROVEN;
    renewal->renewed = PQntuples(results[RENEW].result) > 0;
    if (renewal->renewed)
        note_renewal(renewal, results[RENEW].result);
    store_read_clock(transaction->store, results[CLOCK].result, transaction->query.sent_at);

    ROW_EACH (row, results[SETTLE].result) {
        int64_t commit = row_number(&row);
        struct task *task = row_task(&row);

        renewal->settled(transaction->arg, commit, task);
        task_free(task);
    }
    ROW_EACH (row, results[LEASES].result) {
        struct lease_view lease = { .id = row_number(&row) };

        lease.instance = row_text(&row);
        lease.duration = row_number(&row);
        lease.renewals = row_number(&row);
        lease.ended = row_bool(&row);
        renewal->lease_seen(transaction->arg, &lease);
    }
}

void store_renew(struct store *store, struct link *link, struct renewal *renewal)
{
    struct query *query = transaction_begin(&renewal->transaction, store, decode_renewal);
    int64_t lease = store_mark(store)->lease;

    struct statement *steps = query_add(query, "SELECT taskwell.note_steps($1, $2)");
    statement_bigint(steps, store_clock(store)->gained);
    statement_bigint(steps, store_clock(store)->lost);

    struct statement *judging = query_add(query, "SELECT taskwell.judge_store($1, $2, $3)");
    statement_text(judging, renewal->instance);
    statement_bigint(judging, MAX(renewal->duration, LEAST_PATIENCE));
    store_add_marks(store, judging);

    struct statement *settle = query_add(query, "SELECT number, (task).* FROM taskwell.settle($1, $2)");
    statement_bigint(settle, lease);
    statement_begin_array(settle, ELEMENT_BIGINT);
    add_numbers(settle, renewal->unanswered);

    struct statement *renew =
        query_add(query, "SELECT * FROM taskwell.renew($1, $2, $3, $4, $5, $6, $7, $8)");
    statement_bigint(renew, lease);
    statement_text(renew, renewal->instance);
    statement_bigint(renew, renewal->duration);
    statement_bigint(renew, renewal->number);
    statement_bigint(renew, renewal->oldest_open);
    statement_begin_array(renew, ELEMENT_BIGINT);
    add_numbers(renew, renewal->held);
    add_numbers(renew, renewal->unanswered);
    statement_end_array(renew);
    statement_bigint(renew, renewal->logged);
    statement_bool(renew, renewal->ending);

    query_add(query, "SELECT * FROM taskwell.clock()");
    query_add(query, "SELECT * FROM taskwell.leases()");
    if (renewal->registers) {
        struct task_event event = store_event(store, EVENT_START);

        add_registration(query, renewal->instance, &event);
    }
    renewal->renewed = false;
    link_send(link, query);
}

static void encode_takeover(struct statement *statement, struct write *const *writes, size_t count,
                            const struct commit_context *context)
{
    const struct takeover *takeover = (struct takeover *)writes[0];

    (void)count;
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_bigint(statement, takeover->lease);
    statement_bigint(statement, takeover->renewals);
    statement_bigint(statement, takeover->logged);
}

static void decode_takeover(const PGresult *result, struct write *const *writes, size_t count)
{
    struct takeover *takeover = (struct takeover *)writes[0];

    (void)count;
    ROW_EACH (row, result) {
        takeover->released += row_number(&row);

        struct task *task = row_task(&row);
        if (task != NULL)
            takeover->unreported(takeover->write.arg, task);
        task_free(task);
    }
}

struct write *takeover_write(struct takeover *takeover)
{
    static const struct routine routine = {
        .sql = "SELECT released, (task).* FROM taskwell.take_over($1, $2, $3, $4, $5)",
        .encode = encode_takeover,
        .decode = decode_takeover
    };

    takeover->released = 0;
    takeover->write.type = WRITE_ROUTINE;
    takeover->write.routine = &routine;
    return &takeover->write;
}

static void decode_holding(struct transaction *transaction)
{
    ROW_EACH (row, transaction->query.statements[0].result) {
        const char *cause = row_text(&row);
        int64_t held = row_number(&row);

        log_error("STORE_REWOUND", "cause", cause, "held", LOG_NUMBER(held), "hint",
                  "Open orders and commands are Unknown, with the reason restored.");
    }
}

void store_hold_restored(struct store *store, struct link *link, struct transaction *transaction)
{
    struct query *query = transaction_begin(transaction, store, decode_holding);

    query_add(query, "SELECT * FROM taskwell.hold_restored()");
    query->is_patient = true;
    link_send(link, query);
}
