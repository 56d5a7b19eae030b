/* Any bytes as what a request has before its body: its path and query, its headers and the framing of its
 * chunks. Also as an id to put into a path or a cursor. */
#include "test/fuzz/fuzz.h"

#include <event2/http.h>
#include <event2/http_struct.h>
#include <event2/keyvalq_struct.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "api/query.h"
#include "api/uri.h"
#include "base/json.h"
#include "base/percent.h"
#include "base/utf8.h"
#include "http/chunks.h"
#include "http/request.h"

#define EVERY_PARAMETER (PARAMETERS_TENANT | PARAMETERS_WHEN_FULL | PARAMETERS_FILTER)

static struct problem problem;

/* Whatever passes goes to PostgreSQL as it is. */
static void check_filter(const struct filter *filter)
{
    const char *const texts[] = { filter->state,  filter->kind,     filter->target,  filter->order_id,
                                  filter->after,  filter->parent,   filter->account, filter->reason,
                                  filter->labels, filter->before_id };
    struct json *labels = json_parse(span_of(filter->labels), 1, &problem);

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert(texts[i] == NULL || (*texts[i] != '\0' && utf8_is_text(span_of(texts[i]))));
    assert(filter->limit >= 1 && filter->limit <= FILTER_MAX_LIMIT);
    assert((filter->before_id == NULL) == (filter->before_created_at == 0));
    assert(filter->labels == NULL ||
           (labels && labels->type == JSON_OBJECT && labels->extent <= FILTER_MAX_LABELS + 1));
    JSON_EACH (label, labels) {
        char *value = json_text(label);
        assert(value != NULL);
        free(value);
    }
    free(labels);
}

static void check_id(struct span bytes)
{
    char *id = span_copy(bytes);
    struct buffer text = { 0 };
    struct buffer decoded = { 0 };
    struct span segment = { 0 };
    struct query query;

    buffer_add_string(&text, "/tasks/");
    percent_encode(&text, id, fits_url);
    buffer_add_string(&text, "/cancel?cursor=");
    cursor_write(&text, 1, id);

    struct uri target = uri_split(buffer_span(&text));
    assert(uri_matches(target.path, "/tasks/{id}/cancel", &segment));
    assert(percent_decode(&decoded, segment, false) && span_is(buffer_span(&decoded), id));
    assert(query_parse(&query, target.query, EVERY_PARAMETER, &problem) &&
           span_is(bytes, query.filter.before_id));

    query_free(&query);
    buffer_free(&text);
    buffer_free(&decoded);
    free(id);
}

static int count_headers(const struct http_request *request, const char *name)
{
    const struct evkeyval *header;
    int count = 0;

    TAILQ_FOREACH (header, request->headers, next)
        count += strcasecmp(header->key, name) == 0;
    return count;
}

/* evhttp cuts a head into headers. What passes then has one reading of where it ends and who sent it. */
static void check_headers(struct span head)
{
    struct evhttp_request *parsed = evhttp_request_new(NULL, NULL);
    struct http_request request;

    parsed->type = EVHTTP_REQ_POST;
    parsed->major = parsed->minor = 1;
    parsed->uri = string_copy("/");
    while (head.at != NULL) {
        struct span rest = span_trim(span_cut(&head, '\n'));
        char *name = span_copy(span_cut(&rest, ':')), *value = span_copy(span_trim(rest));

        if (value != NULL)
            evhttp_add_header(evhttp_request_get_input_headers(parsed), name, value);
        free(name);
        free(value);
    }
    http_request_read(&request, parsed);

    const char *length = http_request_header(&request, "Content-Length");
    if (request.fault == NULL) {
        assert(count_headers(&request, "Content-Length") + count_headers(&request, "Transfer-Encoding") <= 1);
        assert(length == NULL || strspn(length, "0123456789") == strlen(length));
        assert(count_headers(&request, "Authorization") == (request.authorization != NULL));
        assert(count_headers(&request, "Host") == (request.host != NULL));
    }
    assert(request.fault == NULL || request.last);
    evhttp_request_free(parsed);
}

static bool passes_chunk_watch(struct span bytes, size_t step)
{
    struct chunk_watch watch = { 0 };

    for (size_t size; (size = MIN(step, bytes.size)) > 0; bytes = span_after(bytes, size))
        if (!chunk_watch_feed(&watch, (struct span){ bytes.at, size }))
            return false;
    return true;
}

/* The verdict does not depend on how the bytes arrive. */
static void check_chunks(struct span bytes)
{
    bool passes = passes_chunk_watch(bytes, SIZE_MAX);

    assert(passes == passes_chunk_watch(bytes, 1 + bytes.size % 61));
    assert(passes || bytes.size > CHUNK_LINE_MAX);
}

static void fuzz(struct span input)
{
    struct uri target = uri_split(input);
    struct span segment = { 0 };
    struct buffer decoded = { 0 };
    struct query query;
    usec wait = prefer_wait(input);

    assert(wait >= 0 && wait <= PREFER_MAX_WAIT);
    if (uri_matches(target.path, "/tasks/{id}", &segment)) {
        assert(segment.size > 0 && memchr(segment.at, '/', segment.size) == NULL);
        assert(!percent_decode(&decoded, segment, false) ||
               (decoded.size > 0 && decoded.size <= segment.size));
    }
    if (query_parse(&query, target.query, EVERY_PARAMETER, &problem))
        check_filter(&query.filter);
    else
        assert(problem.status == 400);
    if (input.size > 0 && utf8_is_text(input))
        check_id(input);
    check_headers(input);
    check_chunks(input);
    query_free(&query);
    buffer_free(&decoded);
}
