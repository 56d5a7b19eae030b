#include "task/ties.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/lists.h"
#include "base/times.h"
#include "base/utf8.h"

#define refuse(problem, ...) problem_set(problem, 400, "invalid_task", __VA_ARGS__)

/* ---- after */

static bool is_condition(const struct json *value)
{
    return json_is_text(value, "succeeded") || json_is_text(value, "failed") ||
           json_is_text(value, "finished");
}

static const char *after_fault(const struct words *earlier, const char *id, const char *own_id)
{
    if (id == NULL || *id == '\0' || utf8_has_control(span_of(id)))
        return "is no task's id";
    if (strcmp(id, own_id) == 0)
        return "is the task itself";
    return words_have(earlier, span_of(id)) ? "is repeated" : NULL;
}

static bool add_after(struct buffer *out, struct words *ids, const struct json *item, const char *own_id,
                      struct problem *problem)
{
    bool is_named = item->name.at != NULL;
    struct span quoted = is_named ? item->name : item->raw;
    char *id = is_named ? json_name(item) : json_text(item);
    const char *fault = after_fault(ids, id, own_id);

    if (fault == NULL && is_named && !is_condition(item))
        fault = "needs the condition \"succeeded\", \"failed\" or \"finished\"";
    words_add(ids, span_of(id));
    free(id);
    buffer_add_char(out, out->size == 0 ? '{' : ',');
    buffer_add_span(out, quoted);
    buffer_add_char(out, ':');
    buffer_add_span(out, is_named ? item->raw : span_of("\"succeeded\""));
    return fault == NULL ||
           refuse(problem, "in field \"after\", %.*s %s", quoted_size(quoted), quoted.at, fault);
}

bool ties_read_after(struct ties *ties, const struct json *value, const char *own_id, struct problem *problem)
{
    if (value == NULL)
        return true;

    struct json *list = value->type >= JSON_ARRAY ? json_parse(value->raw, 1, problem) : NULL;
    struct buffer out = { 0 };
    struct words ids = { 0 };
    bool valid = true;

    if (list == NULL || list->extent - 1 > TIES_MAX_AFTER) {
        free(list);
        return refuse(
            problem,
            "field \"after\" must be a list of up to %d ids, or an object that gives each a condition",
            TIES_MAX_AFTER);
    }
    JSON_EACH (item, list)
        valid = valid && add_after(&out, &ids, item, own_id, problem);
    if (out.size > 0) {
        buffer_add_char(&out, '}');
        ties->after = buffer_take(&out);
    }
    words_free(&ids);
    free(list);
    return valid;
}

/* ---- fill */

/* The places of a payload, in its own order, and whose result goes to each. */
struct places {
    struct json *fill;
    size_t count;
    struct place {
        struct span bytes;
        const struct json *member; /* of `fill` */
    } items[TIES_MAX_FILL];
};

static int compare_places(const void *left, const void *right)
{
    const char *one = ((const struct place *)left)->bytes.at,
               *other = ((const struct place *)right)->bytes.at;

    return (one > other) - (one < other);
}

static bool refuse_member(struct problem *problem, const struct json *member, const char *fault)
{
    return refuse(problem, "in field \"fill\", %.*s %s", quoted_size(member->name), member->name.at, fault);
}

static bool add_place(struct places *places, const struct json *member, const struct json *payload,
                      struct problem *problem)
{
    char *pointer = json_name(member);
    bool is_pointer = pointer != NULL && json_pointer_is_valid(pointer);
    const struct json *value = is_pointer ? json_pointer_alone(payload, pointer) : NULL;

    free(pointer);
    if (value == NULL)
        return refuse_member(problem, member,
                             is_pointer ? "does not point to exactly one value of the payload"
                                        : "is no JSON pointer such as \"/payment/id\"");
    places->items[places->count++] = (struct place){ value->raw, member };
    return true;
}

/* Either way `places->fill` is to be freed. */
static bool find_places(struct places *places, struct span fill, struct span payload, struct problem *problem)
{
    unsigned levels = 0;

    places->count = 0;
    places->fill = fill.at[0] == '{' ? json_parse(fill, 1, problem) : NULL;
    if (places->fill == NULL || places->fill->extent - 1 > TIES_MAX_FILL)
        return refuse(problem, "field \"fill\" must be an object of up to %d pointers, each with a task's id",
                      TIES_MAX_FILL);
    JSON_EACH (member, places->fill) {
        char *pointer = json_name(member);

        levels = MAX(levels, json_pointer_depth(pointer ? pointer : ""));
        free(pointer);
    }

    struct json *root = payload.at ? json_parse(payload, levels, problem) : NULL;
    bool valid = true;
    JSON_EACH (member, places->fill)
        valid = valid && add_place(places, member, root, problem);
    free(root);

    qsort(places->items, places->count, sizeof *places->items, compare_places);
    for (const struct place *place = places->items + 1; valid && place < places->items + places->count;
         place++)
        if (place->bytes.at < place[-1].bytes.at + place[-1].bytes.size)
            valid = refuse_member(problem, place->member, "overlaps another place");
    return valid;
}

/* The member of `object` that is named by the string `id`. */
static const struct json *look_up(const struct json *object, const struct json *id)
{
    char *name = json_text(id);
    const struct json *found = name ? json_member(object, name) : NULL;

    free(name);
    return found;
}

bool ties_read_fill(struct ties *ties, const struct json *value, struct span payload, struct problem *problem)
{
    struct places places;

    if (value == NULL)
        return true;

    struct json *after = ties->after ? json_parse(span_of(ties->after), 1, problem) : NULL;
    bool valid = find_places(&places, value->raw, payload, problem);
    JSON_EACH (member, places.fill)
        valid = valid &&
                (json_is_text(look_up(after, member), "succeeded") ||
                 refuse_member(problem, member, "must name a task that is in \"after\" as \"succeeded\""));
    if (places.count > 0)
        ties->fill = value->raw;
    free(places.fill);
    free(after);
    return valid;
}

char *ties_fill(const struct ties *ties, struct span payload, struct span inputs, struct problem *problem)
{
    struct json *results = inputs.at ? json_parse(inputs, 1, problem) : NULL;
    struct places places;
    struct buffer out = { 0 };
    size_t filled = 0;
    bool valid = find_places(&places, ties->fill, payload, problem);

    for (const struct place *place = places.items; valid && place < places.items + places.count; place++) {
        const struct json *id = place->member, *result = look_up(results, id);
        size_t before = (size_t)(place->bytes.at - payload.at);

        filled += result ? result->raw.size : 0;
        if (filled > TIES_MAX_FILLED ||
            (results != NULL && results->type == JSON_FALSE)) { /* see fillings() */
            valid = refuse(problem, "the results to fill in have more than 1 MiB");
            break;
        }
        if (result == NULL || result->type != JSON_STRING) {
            valid = refuse(problem, "task %.*s has no result to fill in at %.*s", quoted_size(id->raw),
                           id->raw.at, quoted_size(id->name), id->name.at);
            break;
        }
        buffer_add(&out, payload.at, before);
        buffer_add_span(&out, result->raw);
        payload = span_after(payload, before + place->bytes.size);
    }
    buffer_add_span(&out, payload);
    free(places.fill);
    free(results);
    if (valid)
        return buffer_take(&out);
    buffer_free(&out);
    return NULL;
}

/* ---- the rest */

bool ties_read_deadline(struct ties *ties, const struct json *value, struct problem *problem)
{
    if (value == NULL)
        return true;

    char *text = json_text(value);
    ties->expires = moment_parse(span_of(text), &ties->deadline) || json_duration(value, &ties->time_allowed);
    free(text);
    return ties->expires || refuse(problem, "field \"deadline\" must be an RFC 3339 time such as "
                                            "\"2030-01-31T09:00:00Z\", or a duration such as \"15m\"");
}

bool ties_may_block(const struct ties *ties)
{
    return ties->after != NULL || ties->sequence != NULL;
}

void ties_free(struct ties *ties)
{
    free(ties->after);
    free(ties->sequence);
}
