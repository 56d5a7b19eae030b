#include "store/bulk.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/store.h"

enum { TASKS_ON_A_PAGE = 1000 };

/* Its last statement gives the reply. One before that says whether the change was allowed. */
struct call {
    struct query query;
    struct bulk_request request;
};

static void on_answered(struct query *query)
{
    static const struct problem missing = { 404, "not_found", NULL, "there is no such bulk action" };
    static const struct problem rewound = { 409, "stale", "Plan a new one.",
                                            "the database went back in time after this bulk action was "
                                            "planned, and may have forgotten what it did" };
    struct call *call = query->arg;
    const struct problem *problem = &query->problem;
    const char *json = NULL;

    if (query->fate == FATE_COMMITTED) {
        json = row_text(&(struct row){ .result = query->statements[query->count - 1].result });
        problem = json ? NULL : &missing;
        if (query->count > 1 && !row_bool(&(struct row){ .result = query->statements[0].result }))
            problem = &rewound;
    } else if (query->fate == FATE_IN_DOUBT && query->count > 1) {
        query->problem.code = "commit_unknown";
    }
    store_count_load(call->request.store, -1);
    call->request.answered(call->request.arg, problem, json);
    query_clear(query);
    free(call);
}

static struct call *call_new(const struct bulk_request *request)
{
    struct call *call = memory_new(1, sizeof *call);

    call->query.done = on_answered;
    call->query.arg = call;
    call->request = *request;
    store_count_load(request->store, 1);
    return call;
}

/* A statement whose first parameters are the bulk action and the tenant. */
static struct statement *add_about(struct call *call, const char *sql)
{
    struct statement *statement = query_add(&call->query, sql);

    statement_bigint(statement, call->request.id);
    statement_text(statement, call->request.tenant);
    return statement;
}

static void send_with_report(struct call *call)
{
    add_about(call, "SELECT taskwell.report_bulk($1, $2)");
    link_send(call->request.link, &call->query);
}

void store_plan_bulk(const struct bulk_request *request, const struct bulk_plan *plan,
                     const struct filter *filter, const char *actor, const char *scope)
{
    struct call *call = call_new(request);
    char *members = filter_write(filter, store_event(request->store, EVENT_START).catalog);
    struct statement *statement =
        query_add(&call->query, "SELECT taskwell.plan_bulk(taskwell.filter_of($1), $2, $3, $4, $5, "
                                "CASE WHEN $6 THEN $10::text[] END, nullif($7, 0), nullif($8, 0), $9)");

    statement_text(statement, members);
    statement_text(statement, plan->action);
    statement_bool(statement, plan->force);
    statement_text(statement, actor);
    statement_text(statement, scope);
    statement_bool(statement, plan->named);
    statement_bigint(statement, plan->unsafe_in);
    statement_integer(statement, (int32_t)MIN(plan->limit, BULK_MAX_TASKS));
    statement_integer(statement, BULK_MAX_TASKS);
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < plan->ids.count; i++)
        statement_text(statement, plan->ids.items[i]);
    free(members);
    link_send(request->link, &call->query);
}

void store_start_bulk(const struct bulk_request *request, const char *actor, const char *note)
{
    struct call *call = call_new(request);
    struct statement *statement = add_about(call, "SELECT taskwell.start_bulk($1, $2, $3, $4)");

    statement_text(statement, actor);
    statement_text(statement, note);
    send_with_report(call);
}

void store_stop_bulk(const struct bulk_request *request)
{
    struct call *call = call_new(request);

    add_about(call, "SELECT taskwell.stop_bulk($1, $2)");
    send_with_report(call);
}

void store_read_bulk(const struct bulk_request *request)
{
    send_with_report(call_new(request));
}

void store_list_bulks(const struct bulk_request *request)
{
    struct call *call = call_new(request);

    statement_text(query_add(&call->query, "SELECT taskwell.list_bulks($1)"), request->tenant);
    link_send(request->link, &call->query);
}

void store_list_bulk_tasks(const struct bulk_request *request, const char *group, int64_t first)
{
    struct call *call = call_new(request);
    struct statement *statement = add_about(call, "SELECT taskwell.list_bulk_tasks($1, $2, $3, $4, $5)");

    statement_text(statement, group);
    statement_bigint(statement, first);
    statement_integer(statement, TASKS_ON_A_PAGE);
    link_send(request->link, &call->query);
}
