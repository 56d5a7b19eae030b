#include "task/delivery/filling.h"

#include <string.h>

#include "base/json.h"
#include "base/percent.h"
#include "catalog/template.h"

bool fits_header(unsigned char byte)
{
    return byte >= ' ' && byte != 0x7F;
}

static const char *value_of(const struct action *call, struct span name)
{
    if (span_is(name, "order_id"))
        return call->order_id;
    if (span_is(name, "reference"))
        return call->reference;
    return params_find(&call->params, placeholder_param(name));
}

static void add_within_string(struct buffer *out, const char *value)
{
    struct buffer quoted = { 0 };

    json_add_string(&quoted, span_of(value));
    buffer_add(out, quoted.bytes + 1, quoted.size - 2);
    buffer_free(&quoted);
}

void fill_template(struct buffer *out, const char *template, const struct action *call,
                   enum escaping escaping)
{
    for (struct span rest = span_of(template), name; rest.at != NULL;) {
        buffer_add_span(out, template_cut(&rest, &name));

        const char *value = name.at != NULL ? value_of(call, name) : NULL;
        if (span_is(name, "key")) /* It needs no escaping anywhere. */
            buffer_add_string(out, call->key);
        else if (value != NULL && escaping == FOR_JSON_STRING)
            add_within_string(out, value);
        else if (value != NULL)
            percent_encode(out, value, escaping == FOR_URL ? fits_url : fits_header);
    }
}

const char *url_template_of(const struct supplier *supplier, enum call_type call)
{
    if (call == CALL_SEND)
        return supplier->url;
    return call == CALL_PRECHECK ? supplier->precheck_url : supplier->query_url;
}

static struct span missing_in(const char *template, const struct params *params)
{
    for (struct span rest = span_of(template), name; rest.at != NULL;) {
        template_cut(&rest, &name);

        struct span param = placeholder_param(name);
        if (param.at != NULL && params_find(params, param) == NULL)
            return param;
    }
    return (struct span){ 0 };
}

struct span missing_param(const struct supplier *supplier, enum call_type call, const struct params *params)
{
    if (!supplier->has_params)
        return (struct span){ 0 };

    struct span missing = missing_in(url_template_of(supplier, call), params);

    if (missing.at == NULL && (call == CALL_QUERY || call == CALL_CONTROL))
        missing = missing_in(supplier->query_body, params);
    for (size_t i = 0; missing.at == NULL && i < supplier->header_count; i++)
        missing = missing_in(supplier->headers[i].text, params);
    return missing;
}

bool query_has(const struct supplier *supplier, const char *placeholder)
{
    return (supplier->query_url != NULL && strstr(supplier->query_url, placeholder) != NULL) ||
           (supplier->query_body != NULL && strstr(supplier->query_body, placeholder) != NULL);
}

/* All calls have the same headers, so one of those counts only if nothing else names the order. */
static bool query_needs_reference(const struct supplier *supplier)
{
    bool in_header = false;

    for (size_t i = 0; i < supplier->header_count; i++)
        in_header |=
            supplier->headers[i].text != NULL && strstr(supplier->headers[i].text, "{reference}") != NULL;
    return query_has(supplier, "{reference}") ||
           (in_header && !query_has(supplier, "{key}") && !query_has(supplier, "{order_id}"));
}

bool query_can_name(const struct supplier *supplier, const char *order_id, const char *reference)
{
    return supplier->query_url != NULL && order_id != NULL &&
           (reference != NULL || !query_needs_reference(supplier));
}

struct span missing_param_of_any(const struct supplier *supplier, const struct params *params)
{
    struct span missing = { 0 };

    for (enum call_type call = CALL_SEND; missing.at == NULL && call <= CALL_PRECHECK; call++)
        missing = missing_param(supplier, call, params);
    return missing;
}
