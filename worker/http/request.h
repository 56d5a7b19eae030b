/* http/request.h - a request as the server hands it over, and the reading of its headers. */
#pragma once

#include "base/text.h"

struct evhttp_request;
struct evkeyvalq;

/* Routes have the methods before HTTP_OTHER. */
enum http_method { HTTP_GET, HTTP_HEAD, HTTP_POST, HTTP_PUT, HTTP_DELETE, HTTP_OTHER, HTTP_OPTIONS };

/* Good until it is replied to. Strings are the client's raw bytes, and absent headers are NULL. */
struct http_request {
    enum http_method method;
    const char *target;
    const char *host, *origin, *authorization, *prefer, *request_id;
    const char *traceparent; /* empty if it is given twice */
    struct span body;        /* only until the handler returns */
    const struct evkeyvalq *headers;

    const char *fault; /* why it must be refused, as when another parser might read it differently */
    bool excess;       /* it is large, and unanswered requests already hold all the memory that they may */
    bool last;         /* the connection closes after the reply */
    bool http_1_0;
};

void http_request_read(struct http_request *request, struct evhttp_request *parsed);

/* The first with this name in any case, or NULL. Only until the handler returns. */
const char *http_request_header(const struct http_request *request, const char *name);
