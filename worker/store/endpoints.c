#include "store/endpoints.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/transaction.h"

struct endpoint_row row_endpoint(struct row *row)
{
    struct endpoint_row endpoint = { .tenant = row_text(row) };

    endpoint.name = row_text(row);
    endpoint.uid = row_text(row);
    endpoint.account = row_text(row);
    endpoint.definition = row_text(row);
    endpoint.state = (enum endpoint_state)row_number(row);
    endpoint.disabled_reason = row_text(row);
    endpoint.last_failure = row_text(row);
    endpoint.disabled_at = row_moment(row);
    endpoint.failing_since = row_moment(row);
    endpoint.last_failure_at = row_moment(row);
    endpoint.created_at = row_moment(row);
    endpoint.updated_at = row_moment(row);
    endpoint.secret = row_text(row);
    endpoint.old_secrets = row_text(row);
    endpoint.headers = row_text(row);
    endpoint.old_secret_lasts = row_number(row);
    endpoint.spacing = row_number(row);
    endpoint.revision = row_number(row);
    endpoint.epoch = (int32_t)row_number(row);
    return endpoint;
}

struct inquiry {
    struct transaction transaction;
    struct endpoint_request request; /* only its callbacks are still good */
};

static void decode(struct transaction *transaction)
{
    const struct endpoint_request *request = &((struct inquiry *)transaction)->request;

    ROW_EACH (row, transaction->query.statements[0].result) {
        struct endpoint_row endpoint = row_endpoint(&row);

        request->found(request->arg, &endpoint);
    }
}

static void on_answered(void *arg, const struct problem *problem)
{
    struct inquiry *inquiry = arg;
    struct problem explained = problem ? *problem : (struct problem){ 0 };
    enum endpoint_verb verb = inquiry->request.verb;

    if (problem != NULL && inquiry->transaction.query.fate == FATE_IN_DOUBT && verb != ENDPOINT_READ &&
        verb != ENDPOINT_LIST)
        problem_unanswered(&explained, problem, "Read the endpoint, or ask again.");
    store_count_load(inquiry->transaction.store, -1);
    inquiry->request.done(inquiry->request.arg, problem ? &explained : NULL);
    free(inquiry);
}

static void encode_put(struct statement *statement, const struct endpoint_request *request)
{
    const struct endpoint_settings *settings = request->settings;

    statement_text(statement, settings->account);
    statement_text(statement, settings->definition);
    statement_text(statement, request->secret);
    statement_text(statement, request->headers);
    statement_bigint(statement, settings->spacing);
    statement_duration(statement, settings->disable_after);
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < settings->events.count; i++)
        statement_text(statement, settings->events.items[i]);
}

static void encode_rotation(struct statement *statement, const struct endpoint_request *request)
{
    statement_text(statement, request->secret);
    statement_bigint(statement, request->overlap);
}

static void encode_list(struct statement *statement, const struct endpoint_request *request)
{
    statement_integer(statement, request->most);
    statement_text(statement, request->account);
}

static void encode_reseal(struct statement *statement, const struct endpoint_request *request)
{
    statement_integer(statement, request->most);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < request->fresh->count; i++) {
        if (i % 4 == 0)
            statement_begin_row(statement);
        statement_text(statement, request->fresh->items[i]);
    }
}

static const struct {
    const char *sql;
    void (*encode)(struct statement *statement, const struct endpoint_request *request); /* after the name */
} calls[] = {
    [ENDPOINT_READ] = { "SELECT * FROM taskwell.read_endpoint($1, $2)", NULL },
    [ENDPOINT_DELETE] = { "SELECT * FROM taskwell.delete_endpoint($1, $2)", NULL },
    [ENDPOINT_PAUSE] = { "SELECT * FROM taskwell.pause_endpoint($1, $2)", NULL },
    [ENDPOINT_RESUME] = { "SELECT * FROM taskwell.resume_endpoint($1, $2)", NULL },
    [ENDPOINT_PUT] = { "SELECT * FROM taskwell.put_endpoint($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                       encode_put },
    [ENDPOINT_ROTATE] = { "SELECT * FROM taskwell.rotate_endpoint($1, $2, $3, $4)", encode_rotation },
    [ENDPOINT_LIST] = { "SELECT * FROM taskwell.list_endpoints($1, $2, $3, $4)", encode_list },
    [ENDPOINT_TO_CLOSE] = { "SELECT * FROM taskwell.endpoints_to_close($1, $2)", NULL },
    [ENDPOINT_RESEAL] = { "SELECT * FROM taskwell.reseal($1, $2, $3, $4)", encode_reseal },
};

void store_ask_endpoints(struct store *store, struct link *link, const struct endpoint_request *request)
{
    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);

    inquiry->request = *request;
    inquiry->transaction.done = on_answered;
    inquiry->transaction.arg = inquiry;

    struct query *query = transaction_begin(&inquiry->transaction, store, decode);
    struct statement *statement = query_add(query, calls[request->verb].sql);
    statement_text(statement, request->tenant);
    statement_text(statement, request->name);
    if (calls[request->verb].encode != NULL)
        calls[request->verb].encode(statement, request);
    store_count_load(store, 1);
    link_send(link, query);
}
