/* api/bulk.c - the requests about bulk actions. */
#include "run/bulk.h"

#include <stdlib.h>

#include "api/routes.h"

static void reply(struct exchange *exchange, int status, const struct problem *problem, const char *json)
{
    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_string(exchange_body(exchange), json);
    exchange_reply_json(exchange, status);
}

static void on_read(void *arg, const struct problem *problem, const char *json)
{
    reply(arg, 200, problem, json);
}

static void on_planned(void *arg, const struct problem *problem, const char *json)
{
    reply(arg, 201, problem, json);
}

static void on_started(void *arg, const struct problem *problem, const char *json)
{
    struct exchange *exchange = arg;

    run_notice_bulk_start(exchange->api->intake);
    reply(exchange, 200, problem, json);
}

/* False, having replied, if the worker cannot take it on. */
static bool begin(struct exchange *exchange, const struct arguments *arguments, bulk_fn *answered,
                  struct bulk_request *request)
{
    struct problem problem;

    *request = (struct bulk_request){ .tenant = exchange_scope(exchange),
                                      .id = bulk_id_parse(arguments->segment.at),
                                      .answered = answered,
                                      .arg = exchange };
    if (run_admit_bulk_request(exchange->api->intake, request, &problem))
        return true;
    exchange_refuse(exchange, &problem);
    return false;
}

/* The query as it came, without the parameters that select no tasks. */
static bool write_filters(struct buffer *out, const struct exchange *exchange, struct problem *problem)
{
    for (struct span rest = uri_split(span_of(exchange->request->target)).query; rest.size > 0;) {
        struct span pair = span_cut(&rest, '&'), value = pair, name = span_cut(&value, '=');

        if (span_is(name, "limit"))
            return problem_set(problem, 400, "invalid_request",
                               "a bulk action takes its \"limit\" in the body");
        if (pair.size == 0 || span_is(name, "tenant") || span_is(name, "count"))
            continue;
        if (out->size > 0)
            buffer_add_char(out, '&');
        buffer_add_span(out, pair);
    }
    return true;
}

/* A task that is open now might be rejected before its turn, and a bulk retry must leave those alone. */
static bool check_state(const struct filter *filter, const struct bulk_plan *plan, struct problem *problem)
{
    enum state state = STATE_FAILED;

    if (filter->state != NULL)
        state_parse(span_of(filter->state), &state);
    return !span_is(span_of(plan->action), "retry") || (state_is_terminal(state) && !filter->needs_person) ||
           problem_set(problem, 400, "invalid_request", "only Failed and Cancelled tasks can be retried");
}

static bool write_scope(struct buffer *out, const struct exchange *exchange, const struct bulk_plan *plan,
                        struct problem *problem)
{
    if (!write_filters(out, exchange, problem))
        return false;
    if ((plan->named || plan->unsafe_in != 0) && out->size > 0)
        return problem_set(problem, 400, "invalid_request",
                           "give filters, \"ids\" or \"unsafe_in\", but only one");
    if (plan->named && exchange->all_tenants)
        return problem_set(problem, 400, "invalid_request", "\"ids\" are those of one tenant, not of all");
    if (plan->named)
        buffer_add_string(out, "ids");
    else if (plan->unsafe_in != 0)
        buffer_printf(out, "unsafe_in=%lld", (long long)plan->unsafe_in);
    return true;
}

void handle_plan_bulk(struct exchange *exchange, const struct arguments *arguments)
{
    struct filter filter = arguments->query.filter;
    struct buffer scope = { 0 };
    struct bulk_request request;
    struct bulk_plan plan;
    struct problem problem;

    filter.tenant = exchange_scope(exchange);
    if (!bulk_plan_parse(&plan, exchange->request->body, &problem) ||
        !check_state(&filter, &plan, &problem) || !write_scope(&scope, exchange, &plan, &problem))
        exchange_refuse(exchange, &problem);
    else if (begin(exchange, arguments, on_planned, &request))
        store_plan_bulk(&request, &plan, &filter, exchange->caller->name, scope.size > 0 ? scope.bytes : "");
    buffer_free(&scope);
    bulk_plan_free(&plan);
}

void handle_start_bulk(struct exchange *exchange, const struct arguments *arguments)
{
    struct bulk_request request;
    struct problem problem;
    char *note;

    if (!bulk_note_parse(&note, exchange->request->body, &problem))
        exchange_refuse(exchange, &problem);
    else if (begin(exchange, arguments, on_started, &request))
        store_start_bulk(&request, exchange->caller->name, note);
    free(note);
}

void handle_stop_bulk(struct exchange *exchange, const struct arguments *arguments)
{
    struct bulk_request request;

    if (begin(exchange, arguments, on_read, &request))
        store_stop_bulk(&request);
}

void handle_read_bulk(struct exchange *exchange, const struct arguments *arguments)
{
    struct bulk_request request;

    if (begin(exchange, arguments, on_read, &request))
        store_read_bulk(&request);
}

void handle_list_bulks(struct exchange *exchange, const struct arguments *arguments)
{
    struct bulk_request request;

    if (begin(exchange, arguments, on_read, &request))
        store_list_bulks(&request);
}

void handle_list_bulk_tasks(struct exchange *exchange, const struct arguments *arguments)
{
    struct bulk_request request;

    if (begin(exchange, arguments, on_read, &request))
        store_list_bulk_tasks(&request, arguments->query.group, arguments->query.first);
}
