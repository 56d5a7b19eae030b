#include "api/api.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "api/access.h"
#include "api/routes.h"
#include "base/memory.h"
#include "base/percent.h"

enum { DESCRIPTORS_FOR_WORKER = 320, DESCRIPTORS_FOR_TASK = 8 };

static const struct route *find_route(enum http_method method, struct span path, struct span *segment)
{
    for (const struct route *route = routes; route->path != NULL; route++) {
        *segment = span_of("");
        if (route->method == method && uri_matches(path, route->path, segment))
            return route;
    }
    return NULL;
}

/* HAProxy checks health with OPTIONS. */
static enum http_method method_meant(const struct http_request *request, struct span path)
{
    bool is_check =
        request->method == HTTP_OPTIONS && (span_is(path, "/readyz") || span_is(path, "/healthz"));

    return is_check || request->method == HTTP_HEAD ? HTTP_GET : request->method;
}

static bool explain_no_route(struct exchange *exchange, struct span path, struct problem *problem)
{
    static const char *const names[HTTP_OTHER] = {
        [HTTP_GET] = "GET, HEAD", [HTTP_POST] = "POST", [HTTP_PUT] = "PUT", [HTTP_DELETE] = "DELETE"
    };
    struct buffer allowed = { 0 };
    struct span segment;
    int shown = path.size < 200 ? (int)path.size : 200;

    for (enum http_method method = 0; method < HTTP_OTHER; method++)
        if (find_route(method, path, &segment) != NULL)
            buffer_printf(&allowed, "%s%s", allowed.size > 0 ? ", " : "", names[method]);
    if (allowed.size == 0) {
        problem_set(problem, 404, "not_found", "there is nothing at \"%.*s\"", shown, path.at);
        return problem_hint(problem, "The paths are listed in /openapi.json. In an id, write \"/\" as %2F.");
    }
    buffer_printf(exchange_headers(exchange), "Allow: %s\r\n", allowed.bytes);
    problem_set(problem, 405, "method_not_allowed", "path \"%.*s\" takes only %s", shown, path.at,
                allowed.bytes);
    buffer_free(&allowed);
    return false;
}

static bool authorize(struct exchange *exchange, const struct route *route, struct span query_text,
                      struct query *query, struct problem *problem)
{
    const struct settings *settings = exchange->api->setup.settings;

    exchange->caller = access_caller(settings, exchange->request->authorization, problem);
    if (exchange->caller == NULL)
        return false;
    if (route->audience == FOR_ADMINS && !access_is_admin(settings, exchange->caller))
        return problem_set(problem, 403, "not_allowed", "tenant \"%s\" is no admin, and cannot use %s",
                           exchange->caller->name, route->path);
    if (!query_parse(query, query_text, route->parameters, problem))
        return false;
    if (query->all_tenants && !access_is_admin(settings, exchange->caller))
        return problem_set(problem, 403, "not_allowed",
                           "tenant \"%s\" is no admin, and cannot see all tenants", exchange->caller->name);
    exchange->all_tenants = query->all_tenants;

    bool may_be_removed = query->tenant != NULL && !route->makes_tasks &&
                          runner_knows_tenant(exchange->api->setup.runner, query->tenant);
    const char *tenant = access_subject(settings, exchange->caller, query->tenant, may_be_removed, problem);
    if (tenant != NULL)
        *stpncpy(exchange->tenant, tenant, TENANT_NAME_MAX) = '\0';
    return tenant != NULL;
}

/* Hands the request to its route, unless there is a problem. */
static bool dispatch(struct exchange *exchange, struct arguments *arguments, struct problem *problem)
{
    struct api *api = exchange->api;
    const struct http_request *request = exchange->request;
    struct uri uri = uri_split(span_of(request->target));
    struct span segment;

    if (request->fault != NULL)
        return problem_set(problem, 400, "invalid_request", "%s", request->fault);
    if (!access_check_site(api->setup.settings, request->host, request->origin, problem))
        return false;

    const struct route *route = find_route(method_meant(request, uri.path), uri.path, &segment);
    if (route == NULL)
        return explain_no_route(exchange, uri.path, problem);
    if (route->audience != FOR_ANYONE && !authorize(exchange, route, uri.query, &arguments->query, problem))
        return false;

    buffer_truncate(&api->segment, 0);
    if (!percent_decode(&api->segment, segment, false))
        return problem_set(problem, 400, "invalid_request", "the path has a \"%%\" without two hex digits");
    arguments->segment = buffer_span(&api->segment);

    if (route->makes_tasks && api->stopping)
        return problem_set(problem, 503, "stopping", "the daemon is stopping, and takes no new tasks");
    if (request->excess)
        return problem_set(problem, 503, "overloaded",
                           "too many large requests are waiting for their replies");
    route->handle(exchange, arguments);
    return true;
}

static void on_request(void *arg, struct http_request *request)
{
    struct exchange *exchange = exchange_new(arg, request);
    struct arguments arguments = { 0 };
    struct problem problem;

    if (!dispatch(exchange, &arguments, &problem))
        exchange_refuse(exchange, &problem);
    query_free(&arguments.query);
}

struct api *api_new(const struct api_setup *setup)
{
    struct api *api = memory_new(1, sizeof *api);

    api->setup = *setup;
    api->intake = runner_intake(setup->runner);
    api->counters = counters_of(setup->segment);
    if (getrandom(api->next_request_id, sizeof api->next_request_id, 0) < 0)
        abort();
    api->server = http_server_new(&(struct http_setup){
        .loop = setup->loop,
        .listener = setup->listener,
        .tls = setup->tls,
        .max_body = BATCH_MAX_SIZE,
        .other_descriptors = DESCRIPTORS_FOR_WORKER +
                             DESCRIPTORS_FOR_TASK * (size_t)setup->settings->server.max_active +
                             (size_t)setup->settings->server.max_endpoint_calls,
        .handle = on_request,
        .arg = api,
    });
    return api;
}

void api_leave(struct api *api, enum leaving why)
{
    api->stopping |= why == LEAVING_FOR_STOP;
    http_server_drain(api->server, api->stopping);
}

bool api_is_drained(const struct api *api)
{
    return http_server_is_drained(api->server);
}

void api_free(struct api *api)
{
    http_server_free(api->server);
    buffer_free(&api->body);
    buffer_free(&api->headers);
    buffer_free(&api->segment);
    free(api);
}
