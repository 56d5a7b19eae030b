#include "http/request.h"

#include <ctype.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <event2/keyvalq_struct.h>
#include <string.h>
#include <strings.h>
#include <sys/queue.h>

#include "base/memory.h"

/* The headers that say where the request and the connection end. */
struct framing {
    const char *length, *encoding, *connection;
};

static enum http_method method_of(const struct evhttp_request *parsed)
{
    switch (evhttp_request_get_command(parsed)) {
    case EVHTTP_REQ_GET:
        return HTTP_GET;
    case EVHTTP_REQ_HEAD:
        return HTTP_HEAD;
    case EVHTTP_REQ_POST:
        return HTTP_POST;
    case EVHTTP_REQ_PUT:
        return HTTP_PUT;
    case EVHTTP_REQ_DELETE:
        return HTTP_DELETE;
    case EVHTTP_REQ_OPTIONS:
        return HTTP_OPTIONS;
    default:
        return HTTP_OTHER;
    }
}

static bool is_token(const char *name)
{
    for (const char *at = name; *at != '\0'; at++)
        if (*at != '-' && !isalnum((unsigned char)*at) && strchr("!#$%&'*+.^_`|~", *at) == NULL)
            return false;
    return *name != '\0';
}

static const char *take_once(const char **place, const char *value)
{
    if (*place != NULL)
        return "one of Host, Origin, Authorization, Content-Length and Transfer-Encoding is given twice";
    *place = value;
    return NULL;
}

/* Any other value is taken for a mistake, such as the name of a character set. */
static bool is_compression(const char *encoding)
{
    static const char *const names[] = { "gzip", "x-gzip", "deflate", "br", "zstd", "compress" };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(encoding, names[i]) == 0)
            return true;
    return false;
}

/* Returns the fault, if the header has one. */
static const char *take_header(struct http_request *request, struct framing *framing, const char *name,
                               const char *value)
{
    if (!is_token(name))
        return "a header's name is empty, or has a space or another character that names may not have";
    if (strcasecmp(name, "Host") == 0)
        return take_once(&request->host, value);
    if (strcasecmp(name, "Content-Length") == 0)
        return take_once(&framing->length, value);
    if (strcasecmp(name, "Authorization") == 0)
        return take_once(&request->authorization, value);
    if (strcasecmp(name, "Transfer-Encoding") == 0)
        return take_once(&framing->encoding, value);
    if (strcasecmp(name, "Origin") == 0)
        return take_once(&request->origin, value);
    if (strcasecmp(name, "Content-Encoding") == 0 && request->body.size > 0 && is_compression(value))
        return "Content-Encoding says that the body is compressed; send it uncompressed";

    if (strcasecmp(name, "X-Request-Id") == 0)
        request->request_id = value;
    else if (strcasecmp(name, "traceparent") == 0)
        request->traceparent = request->traceparent == NULL ? value : "";
    else if (strcasecmp(name, "Prefer") == 0 && strcasestr(value, "wait") != NULL)
        request->prefer = value;
    else if (strcasecmp(name, "Connection") == 0 && framing->connection == NULL)
        framing->connection = value;
    return NULL;
}

/* evhttp would take the body of each of these for a second request. */
static const char *framing_fault(const struct http_request *request, const struct framing *framing)
{
    const char *length = framing->length;

    if (length != NULL && (*length == '\0' || length[strspn(length, "0123456789")] != '\0'))
        return "Content-Length is not a plain number";
    if (framing->encoding != NULL && length != NULL)
        return "the request has both Content-Length and Transfer-Encoding";
    if (framing->encoding != NULL && (strcasecmp(framing->encoding, "chunked") != 0 || request->http_1_0))
        return "the only Transfer-Encoding that is understood is \"chunked\", in HTTP/1.1";

    bool has_body = framing->encoding != NULL || (length != NULL && length[strspn(length, "0")] != '\0');
    return has_body && request->method == HTTP_HEAD ? "a HEAD request cannot have a body" : NULL;
}

static bool wants_more(const struct http_request *request, const char *connection)
{
    if (request->http_1_0)
        return connection != NULL && strcasecmp(connection, "keep-alive") == 0;
    return connection == NULL || strcasestr(connection, "close") == NULL;
}

void http_request_read(struct http_request *request, struct evhttp_request *parsed)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(parsed);
    size_t size = evbuffer_get_length(body);
    struct framing framing = { 0 };
    const struct evkeyval *header;

    *request = (struct http_request){
        .method = method_of(parsed),
        .target = evhttp_request_get_uri(parsed),
        .body = { size > 0 ? memory_require(evbuffer_pullup(body, -1)) : "", size },
        .headers = evhttp_request_get_input_headers(parsed),
        .http_1_0 = parsed->major < 1 || parsed->minor < 1,
    };
    TAILQ_FOREACH (header, request->headers, next) {
        request->fault = take_header(request, &framing, header->key, header->value);
        if (request->fault != NULL)
            break;
    }
    if (request->fault == NULL)
        request->fault = framing_fault(request, &framing);

    /* evhttp leaves the body of a method that it does not know unread. */
    request->last =
        request->fault != NULL || request->method >= HTTP_OTHER || !wants_more(request, framing.connection);
}

const char *http_request_header(const struct http_request *request, const char *name)
{
    return evhttp_find_header(request->headers, name);
}
