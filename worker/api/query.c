#include "api/query.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/percent.h"
#include "base/times.h"
#include "base/utf8.h"
#include "task/kind.h"

#define INVALID(problem, ...) problem_set(problem, 400, "invalid_request", __VA_ARGS__)

/* Up to 18 digits, and nothing else. */
static bool read_count(struct span text, int64_t *count)
{
    *count = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (i == 18 || !isdigit((unsigned char)text.at[i]))
            return false;
        *count = 10 * *count + (text.at[i] - '0');
    }
    return text.size > 0;
}

/* A parameter's value: decoded, not empty, and valid text. It lasts as long as the query. */
struct value {
    char *text;
    struct span raw;
    const char *name;
};

static bool read_choice(struct value value, const char *yes, const char *no, bool *is_yes)
{
    *is_yes = strcmp(value.text, yes) == 0;
    return *is_yes || strcmp(value.text, no) == 0;
}

static bool read_atomic(struct query *query, struct value value)
{
    return read_choice(value, "true", "false", &query->atomic);
}

static bool read_when_full(struct query *query, struct value value)
{
    return read_choice(value, "queue", "refuse", &query->queue_when_full);
}

static bool read_state(struct query *query, struct value value)
{
    query->filter.state = state_meant(value.text);
    return query->filter.state != NULL;
}

static bool read_kind(struct query *query, struct value value)
{
    query->filter.kind = value.text;
    return kind_named(span_of(value.text)) != NULL;
}

static bool read_target(struct query *query, struct value value)
{
    if (query->filter.target != NULL)
        return false;
    query->filter.target = value.text;
    query->filter.target_kind = filter_target_kind(value.name);
    return true;
}

static bool read_moment(struct value value, usec *moment)
{
    /* The `+` of an offset that was typed into a URL has become a space. */
    size_t size = strlen(value.text);

    if (size > 6 && value.text[size - 6] == ' ')
        value.text[size - 6] = '+';
    return moment_parse(span_of(value.text), moment);
}

static bool read_since(struct query *query, struct value value)
{
    return read_moment(value, &query->filter.since);
}

static bool read_finished_since(struct query *query, struct value value)
{
    if (!read_moment(value, &query->filter.finished_since))
        return false;
    query->filter.finished_since = MAX(query->filter.finished_since, 1); /* 0 would match open tasks too */
    return true;
}

static bool read_counts(struct query *query, struct value value)
{
    return read_choice(value, "true", "false", &query->filter.counts);
}

static bool read_first(struct query *query, struct value value)
{
    return read_count(span_of(value.text), &query->first);
}

static bool read_needs_person(struct query *query, struct value value)
{
    query->filter.needs_person = true;
    return strcmp(value.text, "true") == 0;
}

static bool read_from(struct query *query, struct value value)
{
    query->has_from = true;
    return read_moment(value, &query->from);
}

static bool read_limit(struct query *query, struct value value)
{
    int64_t limit;

    if (!read_count(span_of(value.text), &limit) || limit < 1 || limit > FILTER_MAX_LIMIT)
        return false;
    query->filter.limit = (int)limit;
    return true;
}

void cursor_write(struct buffer *out, usec created_at, const char *id)
{
    struct buffer place = { 0 };

    buffer_add_integer(&place, created_at);
    buffer_add_char(&place, ':');
    buffer_add_string(&place, id);
    buffer_add_hex(out, place.bytes, place.size);
    buffer_free(&place);
}

void cursor_add_tenant(struct buffer *out, const char *tenant)
{
    buffer_add_char(out, '.');
    buffer_add_hex(out, tenant, strlen(tenant));
}

/* In place. False unless the bytes are text. */
static bool decode_hex(char *text)
{
    size_t size = 0;

    for (const char *digits = text; *digits != '\0'; digits += 2) {
        int byte = hex_byte(digits);

        if (byte < 0)
            return false;
        text[size++] = (char)byte;
    }
    text[size] = '\0';
    return utf8_is_text((struct span){ text, size });
}

static bool read_cursor(struct query *query, struct value value)
{
    char *tenant = strchr(value.text, '.');

    if (tenant != NULL)
        *tenant++ = '\0';
    if (!decode_hex(value.text) || (tenant != NULL && !decode_hex(tenant)))
        return false;
    query->filter.before_tenant = tenant;

    struct span id = span_of(value.text);
    struct span created_at = span_cut(&id, ':');
    query->filter.before_id = id.at;
    return read_count(created_at, &query->filter.before_created_at) && query->filter.before_created_at > 0 &&
           id.size > 0;
}

/* Whether the labels so far leave room for one with this key. */
static bool has_room_for_label(const struct query *query, const char *key)
{
    struct problem unused;
    struct json *labels = json_parse(buffer_span(&query->labels), 1, &unused);
    bool has_room = labels == NULL || (labels->extent <= FILTER_MAX_LABELS && !json_member(labels, key));

    free(labels);
    return has_room;
}

static bool read_label(struct query *query, struct value value)
{
    /* A colon that was sent as it is parts the two, so a key can have an encoded one. */
    struct span raw_key = span_cut(&value.raw, ':');
    size_t key_size = value.raw.at == NULL ? strcspn(value.text, ":") : raw_key.size;

    for (size_t i = 0; value.raw.at != NULL && i < raw_key.size; i++)
        if (raw_key.at[i] == '%')
            key_size -= 2;
    if (value.text[key_size] != ':')
        return false;
    value.text[key_size] = '\0';
    if (!has_room_for_label(query, value.text))
        return false;

    struct buffer *labels = &query->labels;
    if (labels->size == 0)
        buffer_add_char(labels, '{');
    else
        labels->bytes[labels->size - 1] = ',';
    json_add_string(labels, span_of(value.text));
    buffer_add_char(labels, ':');
    json_add_string(labels, span_of(value.text + key_size + 1));
    buffer_add_char(labels, '}');
    query->filter.labels = labels->bytes;
    return true;
}

#define A_TIME "an RFC 3339 time such as 2030-01-31T09:00:00Z"
#define ONE_TARGET "the only one of to, command, queue and endpoint"

static const struct parameter {
    const char *name;
    enum parameters group;
    bool (*read)(struct query *query, struct value value); /* NULL takes any text, to `offset` */
    const char *expected;
    size_t offset;
} parameters[] = {
    { "tenant", PARAMETERS_TENANT, .offset = offsetof(struct query, tenant) },
    { "when_full", PARAMETERS_WHEN_FULL, read_when_full, .expected = "queue or refuse" },
    { "atomic", PARAMETERS_ATOMIC, read_atomic, .expected = "true or false" },
    { "from", PARAMETERS_FROM, read_from, .expected = A_TIME },
    { "state", PARAMETERS_FILTER, read_state,
      .expected = "Queued, Running, Unknown, Succeeded, Failed or Cancelled" },
    { "kind", PARAMETERS_FILTER, read_kind, .expected = KIND_NAMES },
    { "to", PARAMETERS_FILTER, read_target, .expected = ONE_TARGET },
    { "command", PARAMETERS_FILTER, read_target, .expected = ONE_TARGET },
    { "queue", PARAMETERS_FILTER, read_target, .expected = ONE_TARGET },
    { "endpoint", PARAMETERS_FILTER, read_target, .expected = ONE_TARGET },
    { "account", PARAMETERS_FILTER | PARAMETERS_ENDPOINTS, .offset = offsetof(struct query, filter.account) },
    { "after", PARAMETERS_FILTER, .offset = offsetof(struct query, filter.after) },
    { "parent", PARAMETERS_FILTER, .offset = offsetof(struct query, filter.parent) },
    { "order_id", PARAMETERS_FILTER, .offset = offsetof(struct query, filter.order_id) },
    { "reason", PARAMETERS_FILTER, .offset = offsetof(struct query, filter.reason) },
    { "label", PARAMETERS_FILTER, read_label, .expected = "KEY:VALUE, for up to 32 different keys" },
    { "since", PARAMETERS_FILTER, read_since, .expected = A_TIME },
    { "finished_since", PARAMETERS_FILTER, read_finished_since, .expected = A_TIME },
    { "needs_person", PARAMETERS_FILTER, read_needs_person, .expected = "true, or left out" },
    { "count", PARAMETERS_FILTER, read_counts, .expected = "true or false" },
    { "limit", PARAMETERS_FILTER | PARAMETERS_PAGE | PARAMETERS_ENDPOINTS, read_limit,
      .expected = "a number from 1 to 1000" },
    { "cursor", PARAMETERS_FILTER | PARAMETERS_PAGE, read_cursor,
      .expected = "the \"next\" of an earlier page" },
    { "cursor", PARAMETERS_ENDPOINTS, .offset = offsetof(struct query, last_endpoint) },
    { "group", PARAMETERS_BULK_PAGE, .offset = offsetof(struct query, group) },
    { "first", PARAMETERS_BULK_PAGE, read_first, .expected = "the \"next\" of an earlier page" },
};

static const struct parameter *parameter_named(struct span name, unsigned allowed)
{
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if ((parameters[i].group & allowed) && span_is(name, parameters[i].name))
            return &parameters[i];
    return NULL;
}

bool query_takes(struct span name, unsigned allowed)
{
    return parameter_named(name, allowed) != NULL;
}

size_t query_count_taken(unsigned allowed)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        count += (parameters[i].group & allowed) != 0;
    return count;
}

static bool refuse_unknown(struct span name, unsigned allowed, struct problem *problem)
{
    struct buffer known = { 0 };

    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (parameters[i].group & allowed)
            buffer_printf(&known, "%s%s", known.size > 0 ? ", " : "", parameters[i].name);
    INVALID(problem, "unknown query parameter \"%.*s\": this request takes %s", quoted_size(name), name.at,
            known.size > 0 ? known.bytes : "none");
    buffer_free(&known);
    return false;
}

/* Decodes the value into `place`, which has room for the raw text and a NUL. */
static bool read_value(struct query *query, const struct parameter *parameter, struct span raw, char *place,
                       struct problem *problem)
{
    struct buffer decoded = { 0 };
    bool is_text = percent_decode(&decoded, raw, true) && utf8_is_text(buffer_span(&decoded));

    if (is_text)
        memcpy(place, decoded.bytes, decoded.size + 1);
    buffer_free(&decoded);
    if (!is_text)
        return INVALID(problem, "query parameter \"%s\" is not percent-encoded UTF-8", parameter->name);
    if (parameter->read == NULL)
        memcpy((char *)query + parameter->offset, &place, sizeof place);
    else if (!parameter->read(query, (struct value){ place, raw, parameter->name }))
        return INVALID(problem, "query parameter \"%s\" is \"%.*s\", but must be %s", parameter->name,
                       quoted_size(raw), raw.at, parameter->expected);
    return true;
}

bool query_parse(struct query *query, struct span text, unsigned allowed, struct problem *problem)
{
    bool seen[COUNT_OF(parameters)] = { false };

    *query = (struct query){ .filter.limit = FILTER_USUAL_LIMIT };
    if (text.size > 0)
        query->values = memory_new(text.size + 1, 1);
    for (struct span rest = text; rest.size > 0;) {
        struct span raw = span_cut(&rest, '&');

        if (raw.size == 0)
            continue;
        struct span name = span_cut(&raw, '=');
        const struct parameter *parameter = parameter_named(name, allowed);
        if (parameter == NULL)
            return refuse_unknown(name, allowed, problem);
        /* An empty filter that matched everything would be a trap for a bulk cancel. */
        if (raw.size == 0)
            return INVALID(problem, "query parameter \"%s\" has no value", parameter->name);
        if (seen[parameter - parameters] && parameter->read != read_label)
            return INVALID(problem, "query parameter \"%s\" is given twice", parameter->name);
        seen[parameter - parameters] = true;
        if (!read_value(query, parameter, raw, query->values + (raw.at - text.at), problem))
            return false;
    }
    query->all_tenants = (allowed & PARAMETERS_ALL_TENANTS) && span_is(span_of(query->tenant), "*");
    if (query->all_tenants)
        query->tenant = NULL;
    return true;
}

void query_free(struct query *query)
{
    buffer_free(&query->labels);
    free(query->values);
}
