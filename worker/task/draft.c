#include "task/draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/times.h"
#include "base/utf8.h"
#include "catalog/template.h"
#include "task/identifier.h"
#include "task/kind.h"
#include "task/traceparent.h"

#define refuse(problem, ...) problem_set(problem, 400, "invalid_task", __VA_ARGS__)

enum { MAX_PRIORITY = 100 };

/* In the order in which a task shows them. */
enum place {
    ID,
    KIND,
    TEXT,
    LABELS,
    RUN_AT,
    DELAY,
    PRIORITY,
    NOTIFY,
    AFTER,
    SEQUENCE,
    DEADLINE,
    FOR,
    TO,
    ORDER_ID,
    PARAMS,
    COMMAND,
    QUEUE,
    IDEMPOTENT,
    RETRY_SCHEDULE,
    ENDPOINT,
    ENDPOINT_UID,
    SINCE,
    UNTIL,
    ALL,
    TYPE,
    ACCOUNT,
    FILL,
    PAYLOAD,
    TRACEPARENT
};

static const struct {
    const char *name;
    enum field only_with; /* 0 if every kind has it */
} fields[DRAFT_FIELDS] = {
    [ID] = { "id", 0 },
    [KIND] = { "kind", 0 },
    [TEXT] = { "text", FIELD_TEXT },
    [LABELS] = { "labels", 0 },
    [RUN_AT] = { "run_at", 0 },
    [DELAY] = { "delay", 0 },
    [PRIORITY] = { "priority", 0 },
    [NOTIFY] = { "notify", 0 },
    [AFTER] = { "after", 0 },
    [SEQUENCE] = { "sequence", 0 },
    [DEADLINE] = { "deadline", 0 },
    [FOR] = { "for", FIELD_FOR },
    [TO] = { "to", FIELD_TO },
    [ORDER_ID] = { "order_id", FIELD_ORDER_ID },
    [PARAMS] = { "params", FIELD_PARAMS },
    [COMMAND] = { "command", FIELD_COMMAND },
    [QUEUE] = { "queue", FIELD_QUEUE },
    [IDEMPOTENT] = { "idempotent", FIELD_IDEMPOTENT },
    [RETRY_SCHEDULE] = { "retry_schedule", FIELD_RETRY_SCHEDULE },
    [ENDPOINT] = { "endpoint", FIELD_ENDPOINT },
    [ENDPOINT_UID] = { "endpoint_uid", FIELD_ENDPOINT_UID },
    [SINCE] = { "since", FIELD_REPLAY },
    [UNTIL] = { "until", FIELD_REPLAY },
    [ALL] = { "all", FIELD_REPLAY },
    [TYPE] = { "type", FIELD_TYPE },
    [ACCOUNT] = { "account", FIELD_ACCOUNT },
    [FILL] = { "fill", FIELD_PAYLOAD },
    [PAYLOAD] = { "payload", FIELD_PAYLOAD },
    [TRACEPARENT] = { "traceparent", 0 },
};

static bool check_identifier(const char *field, struct span value, size_t longest, struct problem *problem)
{
    if (value.size > longest)
        return refuse(problem, "field \"%s\" is longer than %zu bytes", field, longest);
    if (utf8_has_control(value))
        return refuse(problem, "field \"%s\" holds a control character", field);
    if (!utf8_is_text(value))
        return refuse(problem, "field \"%s\" is not valid UTF-8", field);
    return !utf8_is_blank(value) || refuse(problem, "field \"%s\" is blank", field);
}

bool draft_check_id(struct span id, enum draft_origin origin, struct problem *problem)
{
    bool derived = id.size > 0 && memchr(id.at, '~', id.size) != NULL;

    if (derived && origin == DRAFT_NEW)
        return refuse(problem, "field \"id\" holds \"~\", which marks the ids that taskwell derives");
    if (span_is(id, ".") || span_is(id, ".."))
        return refuse(problem, "field \"id\" cannot be \".\" or \"..\", which no URL can carry");
    return check_identifier("id", id, derived ? DRAFT_MAX_DERIVED_ID : DRAFT_MAX_ID, problem);
}

bool draft_check_queue(struct span name, struct problem *problem)
{
    return (placeholder_name_is_valid(name) && name.size <= DRAFT_MAX_QUEUE && identifier_is_usable(name)) ||
           refuse(problem,
                  "field \"queue\" must be a name of 1 to %d letters, digits, dots, dashes or underscores",
                  DRAFT_MAX_QUEUE);
}

/* Each of these readers takes an absent value, and then leaves its result alone. */

static bool read_string(const struct json *const values[], enum place place, char **string,
                        struct problem *problem)
{
    const char *field = fields[place].name;

    if (values[place] == NULL)
        return true;
    if (values[place]->type != JSON_STRING)
        return refuse(problem, "field \"%s\" must be a string", field);
    *string = json_text(values[place]);
    if (*string == NULL)
        return refuse(problem, "field \"%s\" holds \\u0000", field);
    return !utf8_is_blank(span_of(*string)) || refuse(problem, "field \"%s\" is blank", field);
}

static bool read_identifier(const struct json *const values[], enum place place, char **string,
                            size_t longest, struct problem *problem)
{
    return read_string(values, place, string, problem) &&
           (*string == NULL || check_identifier(fields[place].name, span_of(*string), longest, problem));
}

static bool read_duration(const struct json *value, enum place place, usec *duration, struct problem *problem)
{
    return value == NULL || json_duration(value, duration) ||
           refuse(problem,
                  "field \"%s\" must be a duration such as \"250ms\", \"10s\", \"5m\", \"2h\" or "
                  "\"7d\", or a number of seconds, up to 100 years",
                  fields[place].name);
}

static bool read_retry_schedule(const struct json *value, struct draft *draft, struct problem *problem)
{
    if (value == NULL)
        return true;

    struct json *list = value->type == JSON_ARRAY ? json_parse(value->raw, 1, problem) : NULL;
    bool valid = list != NULL && list->extent - 1 <= DRAFT_MAX_RETRIES;
    usec wait;

    JSON_EACH (item, list)
        if ((valid = valid && read_duration(item, RETRY_SCHEDULE, &wait, problem)))
            numbers_add(&draft->retry_schedule, wait);
    free(list);
    draft->has_retry_schedule = true;
    return valid || refuse(problem,
                           "field \"retry_schedule\" must be a list of up to %d durations, such as "
                           "[\"10s\", \"5m\"]",
                           DRAFT_MAX_RETRIES);
}

static bool read_switch(const struct json *value, enum place place, bool *on, struct problem *problem)
{
    *on = value != NULL && value->type == JSON_TRUE;
    return value == NULL || *on || value->type == JSON_FALSE ||
           refuse(problem, "field \"%s\" must be true or false", fields[place].name);
}

static bool read_moment(const struct json *value, enum place place, usec *moment, struct problem *problem)
{
    char *text = json_text(value);
    bool valid = value == NULL || moment_parse(span_of(text), moment);

    free(text);
    return valid || refuse(problem, "field \"%s\" must be an RFC 3339 time such as \"2030-01-31T09:00:00Z\"",
                           fields[place].name);
}

static bool read_priority(const struct json *value, int *priority, struct problem *problem)
{
    int64_t number = 0;

    if (value != NULL && (!json_integer(value, &number) || number < -MAX_PRIORITY || number > MAX_PRIORITY))
        return refuse(problem, "field \"priority\" must be a whole number from %d to %d", -MAX_PRIORITY,
                      MAX_PRIORITY);
    *priority = (int)number;
    return true;
}

static bool read_kind(const struct json *value, const struct kind **kind, struct problem *problem)
{
    if (value == NULL)
        return true;

    char *name = json_text(value);
    const struct kind *named = kind_named(span_of(name));
    free(name);
    if (named != NULL) {
        *kind = named;
        return true;
    }
    refuse(problem, "field \"kind\" has the unknown value %.*s", quoted_size(value->raw), value->raw.at);
    return problem_hint(problem, "The kind must be " KIND_NAMES ".");
}

/* Takes one member of an object of strings, and gives what is wrong with it, or NULL. */
typedef const char *member_fn(struct draft *draft, const char *name, const char *value);

static const char *take_param(struct draft *draft, const char *name, const char *value)
{
    if (!placeholder_name_is_valid(span_of(name)) || strlen(name) > PARAM_MAX_NAME)
        return "is not a name of 1 to 64 letters, digits, dots, dashes or underscores";
    if (strlen(value) > DRAFT_MAX_ORDER_ID)
        return "is longer than 500 bytes";
    if (!identifier_is_usable(span_of(value)))
        return "must not be blank, \".\" or \"..\", or have control characters";
    params_add(&draft->params, name, value);
    return NULL;
}

static const char *member_fault(struct draft *draft, const struct json *object, const struct json *member,
                                member_fn *take)
{
    char *name = json_name(member);
    char *value = json_text(member);
    const char *fault = NULL;

    if (member->type != JSON_STRING)
        fault = "must be a string";
    else if (name == NULL || value == NULL)
        fault = "holds \\u0000";
    else if (json_member(object, name) != member)
        fault = "is repeated";
    else if (take != NULL)
        fault = take(draft, name, value);
    free(name);
    free(value);
    return fault;
}

static bool read_strings(struct draft *draft, const struct json *const values[], enum place place,
                         unsigned most, member_fn *take, struct problem *problem)
{
    const struct json *value = values[place];
    const char *field = fields[place].name;

    if (value == NULL)
        return true;

    struct json *object = value->type == JSON_OBJECT ? json_parse(value->raw, 1, problem) : NULL;
    bool valid = (object != NULL && object->extent - 1 <= most) ||
                 refuse(problem, "field \"%s\" must be an object of up to %u strings", field, most);

    JSON_EACH (member, object) {
        const char *fault = valid ? member_fault(draft, object, member, take) : NULL;
        if (fault != NULL)
            valid = refuse(problem, "in field \"%s\", %.*s %s", field, quoted_size(member->name),
                           member->name.at, fault);
    }
    free(object);
    return valid;
}

static bool read_traceparent(const struct json *value, char **traceparent, struct problem *problem)
{
    return value == NULL || traceparent_checked(*traceparent = json_text(value)) != NULL ||
           refuse(problem, "field \"traceparent\" must be a W3C traceparent such as "
                           "\"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01\"");
}

/* Most names differ in their first letter, unless that is escaped. */
static bool is_field(const struct json *member, const char *name)
{
    char first = member->name.at[1];

    return (first == name[0] || first == '\\') && json_is_named(member, name);
}

/* Puts each member that is not null at its place. */
static bool sort_members(const struct json *root, const struct json *values[], struct problem *problem)
{
    bool seen[DRAFT_FIELDS] = { false };

    if (root->type != JSON_OBJECT)
        return refuse(problem, "a task must be a JSON object");
    JSON_EACH (member, root) {
        size_t place = 0;

        while (place < DRAFT_FIELDS && !is_field(member, fields[place].name))
            place++;
        if (place == DRAFT_FIELDS)
            return refuse(problem, "unknown field %.*s", quoted_size(member->name), member->name.at);
        if (seen[place])
            return refuse(problem, "field \"%s\" is repeated", fields[place].name);
        seen[place] = true;
        values[place] = member->type == JSON_NULL ? NULL : member;
    }
    return true;
}

static bool check_presence(const struct draft *draft, const struct json *const values[],
                           struct problem *problem)
{
    const struct kind *kind = draft->kind;

    for (size_t place = 0; place < DRAFT_FIELDS; place++)
        if (values[place] != NULL && (fields[place].only_with & ~kind->allowed) != 0)
            return refuse(problem, "field \"%s\" does not belong to the kind \"%s\"", fields[place].name,
                          kind->name);
    for (size_t place = 0; place < DRAFT_FIELDS; place++)
        if (values[place] == NULL && (fields[place].only_with & kind->required) != 0)
            return refuse(problem, "field \"%s\" is required for the kind \"%s\"", fields[place].name,
                          kind->name);
    return values[RUN_AT] == NULL || values[DELAY] == NULL ||
           refuse(problem, "fields \"run_at\" and \"delay\" cannot both be given");
}

static bool read_for_endpoint(struct draft *draft, const struct json *const values[], struct problem *problem)
{
    if (!read_string(values, ENDPOINT, &draft->endpoint, problem) ||
        !read_string(values, ENDPOINT_UID, &draft->endpoint_uid, problem))
        return false;
    if (draft->endpoint == NULL)
        return true;
    if (!endpoint_name_is_valid(span_of(draft->endpoint)))
        return refuse(problem, "field \"endpoint\" is not the name of an endpoint");

    /* Each endpoint has the event's sequence to itself; see delivery() in fan_out.sql. */
    char *shared = draft->ties.sequence;
    if (shared != NULL && draft->endpoint_uid != NULL) {
        draft->ties.sequence = string_format("%s\t%s\t%s", shared, draft->endpoint, draft->endpoint_uid);
        free(shared);
    }
    return read_moment(values[SINCE], SINCE, &draft->since, problem) &&
           read_moment(values[UNTIL], UNTIL, &draft->until, problem) &&
           read_switch(values[ALL], ALL, &draft->all, problem);
}

static bool read_fields(struct draft *draft, const struct json *root, enum draft_origin origin,
                        struct problem *problem)
{
    const struct json *values[DRAFT_FIELDS] = { NULL };

    if (!sort_members(root, values, problem)) {
        draft->id = json_text(json_member(root, "id"));
        return false;
    }
    for (size_t place = 0; place < DRAFT_FIELDS; place++)
        if (values[place] != NULL)
            draft->submitted[place] = values[place]->raw;
    draft->labels = draft->submitted[LABELS];
    draft->payload = draft->submitted_payload = draft->submitted[PAYLOAD];
    draft->scheduled = values[RUN_AT] != NULL || values[DELAY] != NULL;

    if (values[ID] == NULL)
        return refuse(problem, "field \"id\" is required");
    return read_string(values, ID, &draft->id, problem) &&
           draft_check_id(span_of(draft->id), origin, problem) &&
           read_kind(values[KIND], &draft->kind, problem) && check_presence(draft, values, problem) &&
           read_string(values, TEXT, &draft->text, problem) &&
           read_strings(draft, values, LABELS, DRAFT_MAX_LABELS, NULL, problem) &&
           read_strings(draft, values, PARAMS, PARAMS_MAX, take_param, problem) &&
           read_traceparent(values[TRACEPARENT], &draft->traceparent, problem) &&
           read_moment(values[RUN_AT], RUN_AT, &draft->run_at, problem) &&
           read_duration(values[DELAY], DELAY, &draft->delay, problem) &&
           read_priority(values[PRIORITY], &draft->priority, problem) &&
           read_string(values, NOTIFY, &draft->notify, problem) &&
           read_duration(values[FOR], FOR, &draft->duration, problem) &&
           read_string(values, TO, &draft->to, problem) &&
           read_string(values, COMMAND, &draft->command, problem) &&
           read_identifier(values, ORDER_ID, &draft->order_id, DRAFT_MAX_ORDER_ID, problem) &&
           read_string(values, QUEUE, &draft->queue, problem) &&
           (draft->queue == NULL || draft_check_queue(span_of(draft->queue), problem)) &&
           read_switch(values[IDEMPOTENT], IDEMPOTENT, &draft->idempotent, problem) &&
           read_retry_schedule(values[RETRY_SCHEDULE], draft, problem) &&
           read_identifier(values, TYPE, &draft->type, DRAFT_MAX_TYPE, problem) &&
           read_identifier(values, ACCOUNT, &draft->account, DRAFT_MAX_ACCOUNT, problem) &&
           read_identifier(values, SEQUENCE, &draft->ties.sequence, TIES_MAX_SEQUENCE, problem) &&
           read_for_endpoint(draft, values, problem) &&
           ties_read_after(&draft->ties, values[AFTER], draft->id, problem) &&
           ties_read_fill(&draft->ties, values[FILL], draft->payload, problem) &&
           ties_read_deadline(&draft->ties, values[DEADLINE], problem);
}

bool draft_parse(struct draft *draft, struct span source, enum draft_origin origin, struct problem *problem)
{
    /* A reissued draft has a longer id than the one that was let in. */
    size_t largest = DRAFT_MAX_SIZE + (origin == DRAFT_STORED ? 2 * DRAFT_MAX_DERIVED_ID : 0);

    *draft = (struct draft){ .kind = &kind_echo, .duration = FOREVER, .until = FOREVER };
    if (source.size > largest)
        return problem_set(problem, 413, "too_large", "the task has %zu bytes, and the limit is 1 MiB",
                           source.size);

    struct json *root = json_parse(source, 1, problem);
    bool valid = root != NULL && read_fields(draft, root, origin, problem);
    free(root);
    return valid;
}

void draft_free(struct draft *draft)
{
    free(draft->id);
    free(draft->text);
    free(draft->notify);
    free(draft->to);
    free(draft->order_id);
    free(draft->command);
    free(draft->queue);
    free(draft->type);
    free(draft->account);
    free(draft->endpoint);
    free(draft->endpoint_uid);
    free(draft->traceparent);
    free(draft->retry_schedule.items);
    ties_free(&draft->ties);
    params_free(&draft->params);
    *draft = (struct draft){ 0 };
}

void draft_write(struct buffer *out, const struct draft *draft, enum draft_omit omit)
{
    json_put_text(out, "kind", draft->kind->name);
    for (size_t place = TEXT; place <= PAYLOAD; place++) {
        if (draft->submitted[place].at == NULL || (place == PAYLOAD && (omit & DRAFT_OMIT_PAYLOAD)) ||
            ((place == RUN_AT || place == DELAY) && (omit & DRAFT_OMIT_SCHEDULE)))
            continue;
        json_add_name(out, fields[place].name);
        buffer_add_span(out, draft->submitted[place]);
    }
}

char *draft_reissue(struct span source, const char *id)
{
    struct buffer out = { 0 };
    struct draft draft;
    struct problem problem;

    buffer_add_char(&out, '{');
    json_put_text(&out, "id", id);
    if (draft_parse(&draft, source, DRAFT_STORED, &problem))
        draft_write(&out, &draft, DRAFT_OMIT_SCHEDULE);
    buffer_add_char(&out, '}');
    draft_free(&draft);
    return buffer_take(&out);
}
