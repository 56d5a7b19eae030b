#include "api/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "api/access.h"
#include "base/memory.h"

enum { KEPT_ROOM = 256 << 10 };

const char *const refusal_codes[REFUSAL_COUNT] = {
    "at_capacity", "queue_full", "overloaded", "store_unavailable", "commit_unknown", "stopping",
};
_Static_assert((int)REFUSAL_COUNT <= (int)COUNTED_REFUSALS, "every refusal has a counter");

static bool is_request_id(const char *text)
{
    size_t size = 0;

    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    return text[size] == '\0' && size > 0 && size <= REQUEST_ID_MAX;
}

static void make_request_id(struct api *api, char *id)
{
    static const char digits[] = "0123456789abcdef";
    uint8_t *next = api->next_request_id;

    for (size_t i = 0; i < sizeof api->next_request_id; i++) {
        *id++ = digits[next[i] >> 4];
        *id++ = digits[next[i] & 15];
    }
    *id = '\0';
    for (size_t i = sizeof api->next_request_id; i-- > 0;)
        if (++next[i] != 0)
            break;
}

struct exchange *exchange_new(struct api *api, struct http_request *request)
{
    struct exchange *exchange = memory_require(malloc(sizeof *exchange));

    *exchange = (struct exchange){ .api = api, .request = request, .request_id = request->request_id };
    if (request->request_id == NULL || !is_request_id(request->request_id)) {
        make_request_id(api, exchange->made_id);
        exchange->request_id = exchange->made_id;
    }
    return exchange;
}

const char *exchange_scope(const struct exchange *exchange)
{
    return exchange->all_tenants ? NULL : exchange->tenant;
}

const char *exchange_widest_scope(const struct exchange *exchange, const struct query *query)
{
    bool is_admin = access_is_admin(exchange->api->setup.settings, exchange->caller);

    return is_admin && query->tenant == NULL ? NULL : exchange->tenant;
}

struct buffer *exchange_body(struct exchange *exchange)
{
    return &exchange->api->body;
}

struct buffer *exchange_headers(struct exchange *exchange)
{
    return &exchange->api->headers;
}

void exchange_reply(struct exchange *exchange, int status, const char *type)
{
    struct api *api = exchange->api;
    struct http_reply reply = { status, type, exchange->request_id, api->headers.bytes,
                                buffer_span(&api->body) };

    atomic_fetch_add_explicit(&api->counters->requests[status], 1, memory_order_relaxed);
    http_reply(api->server, exchange->request, &reply);
    buffer_truncate(&api->headers, 0);
    buffer_truncate(&api->body, 0);
    if (api->body.room > KEPT_ROOM)
        buffer_free(&api->body);
    free(exchange);
}

void exchange_reply_json(struct exchange *exchange, int status)
{
    buffer_add_char(exchange_body(exchange), '\n');
    exchange_reply(exchange, status, HTTP_JSON);
}

void exchange_refuse(struct exchange *exchange, const struct problem *problem)
{
    for (size_t i = 0; problem->status == 503 && i < REFUSAL_COUNT; i++)
        if (strcmp(problem->code, refusal_codes[i]) == 0)
            atomic_fetch_add_explicit(&exchange->api->counters->refusals[i], 1, memory_order_relaxed);
    head_write_problem(exchange_body(exchange), problem);
    exchange_reply(exchange, problem->status, HTTP_PROBLEM);
}
