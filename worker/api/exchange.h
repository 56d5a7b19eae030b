/* api/exchange.h - one request on its way to its reply. Each function that replies also frees the exchange.
 */
#pragma once

#include "api/api.h"
#include "api/query.h"
#include "api/uri.h"
#include "http/server.h"
#include "shm/counters.h"

enum { REQUEST_ID_MAX = 200 };

struct api {
    struct api_setup setup;
    const struct intake *intake;
    struct http_server *server;
    struct counters *counters;
    bool stopping;
    uint8_t next_request_id[12]; /* starts at random */
    struct buffer body, headers; /* of the reply that is being written */
    struct buffer segment;       /* of the path that is being routed */
};

struct exchange {
    struct api *api;
    struct http_request *request;
    const struct tenant *caller;      /* NULL on a public route */
    char tenant[TENANT_NAME_MAX + 1]; /* whose tasks are meant; the settings may lack it */
    bool all_tenants;                 /* an admin means everyone's instead */
    const char *request_id;
    char made_id[25];
};

/* What the target says. It lasts only until the handler returns. */
struct arguments {
    struct span segment; /* decoded and NUL-terminated, but not checked */
    struct query query;
};

struct exchange *exchange_new(struct api *api, struct http_request *request);

/* The tenant whose tasks are meant, or NULL for all. */
const char *exchange_scope(const struct exchange *exchange);

/* The same for a report that shows everyone's to an admin who names no tenant. */
const char *exchange_widest_scope(const struct exchange *exchange, const struct query *query);

/* Both are empty between replies. Fill them just before replying. */
struct buffer *exchange_body(struct exchange *exchange);
struct buffer *exchange_headers(struct exchange *exchange);

void exchange_reply(struct exchange *exchange, int status, const char *type);
void exchange_reply_json(struct exchange *exchange, int status);
void exchange_refuse(struct exchange *exchange, const struct problem *problem);

/* The codes of 503s, in the order of `counters.refusals`. */
enum { REFUSAL_COUNT = 6 };
extern const char *const refusal_codes[REFUSAL_COUNT];
