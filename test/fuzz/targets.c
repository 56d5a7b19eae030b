/* Any bytes as a request's path and query, as a Prefer header, and as an id to put into a path or a cursor.
 */
#include "base/percent.h"
#include "test/fuzz/fuzz.h"

#include "api/query.h"
#include "api/uri.h"
#include "base/json.h"
#include "base/utf8.h"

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
    query_free(&query);
    buffer_free(&decoded);
}
