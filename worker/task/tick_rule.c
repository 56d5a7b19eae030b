#include "task/tick_rule.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/times.h"
#include "base/utf8.h"
#include "task/identifier.h"
#include "task/kind.h"

#define refuse(problem, ...) problem_set(problem, 400, "invalid_schedule", __VA_ARGS__)

#define ZONE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-"
enum { ZONE_MAX_SIZE = 64, MAX_PLACES_OF_ID = 1000 };

/* Those after "overlap" are only read back. They are passed over, so that a reply can be sent again. */
static const char *const fields[] = { "cron",       "time_zone",  "every", "task", "paused",
                                      "overlap",    "name",       "next",  "last", "last_skipped",
                                      "created_at", "updated_at", NULL };

bool tick_rule_check_name(struct span name, struct problem *problem)
{
    return (name.size <= DRAFT_MAX_ID && identifier_is_usable(name) && !memchr(name.at, '~', name.size)) ||
           refuse(problem, "a schedule's name must be 1 to 200 bytes of UTF-8 that are not blank, \".\" or "
                           "\"..\", and have no \"~\" or control character");
}

static bool check_fields(const struct json *root, struct problem *problem)
{
    if (root->type != JSON_OBJECT)
        return refuse(problem, "a schedule must be a JSON object");
    return json_check_members(root, fields, "invalid_schedule", problem) ||
           problem_hint(problem, "A schedule has cron, time_zone, every, task, paused and overlap.");
}

/* ---- when */

bool tick_rule_refuse_zone(const char *time_zone, struct problem *problem)
{
    refuse(problem, "field \"time_zone\" is \"%.*s\", which is no IANA time zone",
           quoted_size(span_of(time_zone)), time_zone);
    return problem_hint(problem, "Give a name such as Europe/Berlin, America/New_York or UTC.");
}

/* The folder of zones also has files that differ from host to host, or count leap seconds. */
static bool may_be_zone(const char *name)
{
    size_t size = strlen(name);

    return size > 0 && size <= ZONE_MAX_SIZE && strspn(name, ZONE_LETTERS) == size &&
           strcasecmp(name, "localtime") != 0 && strncasecmp(name, "posix", 5) != 0 &&
           strncasecmp(name, "right/", 6) != 0;
}

static bool read_cron(struct tick_rule *rule, const struct json *line, const struct json *zone,
                      struct problem *problem)
{
    rule->line = json_text(line);
    rule->time_zone = zone != NULL ? json_text(zone) : string_copy("UTC");
    if (rule->line == NULL)
        return refuse(problem, "field \"cron\" must be a string such as \"30 2 * * MON-FRI\"");
    if (rule->time_zone == NULL)
        return refuse(problem, "field \"time_zone\" must be a string such as \"Europe/Berlin\"");
    return cron_parse(&rule->cron, span_of(rule->line), problem) &&
           (may_be_zone(rule->time_zone) || tick_rule_refuse_zone(rule->time_zone, problem));
}

static bool read_every(struct tick_rule *rule, const struct json *every, const struct json *zone,
                       struct problem *problem)
{
    if (!json_duration(every, &rule->every) || rule->every < SECOND)
        return refuse(problem,
                      "field \"every\" must be a duration such as \"10s\", \"5m\", \"2h\" or \"7d\", "
                      "from a second to 100 years");
    if (zone == NULL || json_is_text(zone, "UTC"))
        return true;
    refuse(problem, "field \"time_zone\" belongs with \"cron\": \"every\" counts from 1970 in UTC");
    return problem_hint(problem, "For a local time of day, use a cron line.");
}

static bool read_timing(struct tick_rule *rule, const struct json *root, struct problem *problem)
{
    const struct json *line = json_given(root, "cron"), *every = json_given(root, "every"),
                      *zone = json_given(root, "time_zone");

    if (line == NULL && every == NULL)
        return refuse(problem, "one of the fields \"cron\" and \"every\" is required");
    if (line != NULL && every != NULL)
        return refuse(problem, "fields \"cron\" and \"every\" cannot both be given");
    return line != NULL ? read_cron(rule, line, zone, problem) : read_every(rule, every, zone, problem);
}

static bool read_switches(struct tick_rule *rule, const struct json *root, struct problem *problem)
{
    const struct json *paused = json_given(root, "paused"), *overlap = json_given(root, "overlap");

    if (paused != NULL && paused->type != JSON_TRUE && paused->type != JSON_FALSE)
        return refuse(problem, "field \"paused\" must be true or false");
    rule->paused = paused != NULL && paused->type == JSON_TRUE;
    rule->skips_overlap = json_is_text(overlap, "skip");
    return overlap == NULL || rule->skips_overlap || json_is_text(overlap, "allow") ||
           refuse(problem, "field \"overlap\" must be \"allow\" or \"skip\"");
}

/* ---- what */

static bool check_task(const struct json *task, struct problem *problem)
{
    static const char *const withheld[] = { "id", "order_id", "after", "run_at" };

    for (size_t i = 0; i < COUNT_OF(withheld); i++) {
        if (json_given(task, withheld[i]) != NULL) {
            problem_set(problem, 400, "invalid_task", "a schedule's task cannot have the field \"%s\"",
                        withheld[i]);
            return problem_hint(problem,
                                "Each tick gives its task an id, which is also its order id, and a time.");
        }
    }

    char *deadline = json_text(json_given(task, "deadline"));
    bool is_fixed = moment_parse(span_of(deadline), &(usec){ 0 });
    free(deadline);
    return !is_fixed ||
           problem_set(problem, 400, "invalid_task",
                       "in a schedule's task, field \"deadline\" must be a duration, not a time");
}

static void leave_place_for_id(struct tick_rule *rule, struct buffer *piece)
{
    words_add(&rule->pieces, buffer_span(piece));
    buffer_truncate(piece, 0);
}

/* The string at the start of valid JSON, with its quotes. */
static struct span leading_string(struct span text)
{
    size_t size = 1;

    while (text.at[size] != '"')
        size += text.at[size] == '\\' ? 2 : 1;
    return (struct span){ text.at, size + 1 };
}

/* Copies all but the values "{id}" byte for byte. */
static void add_payload(struct tick_rule *rule, struct buffer *piece, struct span rest)
{
    for (const char *quote; (quote = memchr(rest.at, '"', rest.size)) != NULL;) {
        buffer_add(piece, rest.at, (size_t)(quote - rest.at));
        rest = span_after(rest, (size_t)(quote - rest.at));

        struct json string = { .type = JSON_STRING, .raw = leading_string(rest) };
        rest = span_after(rest, string.raw.size);

        struct span follows = span_trim(rest);
        if (json_is_text(&string, "{id}") && (follows.size == 0 || follows.at[0] != ':') &&
            rule->pieces.count <= MAX_PLACES_OF_ID + 2)
            leave_place_for_id(rule, piece);
        else
            buffer_add_span(piece, string.raw);
    }
    buffer_add_span(piece, rest);
}

static bool has_order_id(const struct json *task)
{
    char *name = json_text(json_given(task, "kind"));
    const struct kind *kind = kind_named(span_of(name));

    free(name);
    return kind != NULL && (kind->allowed & FIELD_ORDER_ID);
}

static bool cut_into_pieces(struct tick_rule *rule, const struct json *task, struct problem *problem)
{
    struct buffer piece = { 0 };

    buffer_add_string(&piece, "{\"id\":");
    leave_place_for_id(rule, &piece);
    if (has_order_id(task)) {
        buffer_add_string(&piece, ",\"order_id\":");
        leave_place_for_id(rule, &piece);
    }

    size_t own_places = rule->pieces.count;
    JSON_EACH (member, task) {
        if (json_is_named(member, "id") || json_is_named(member, "order_id"))
            continue;
        buffer_add_char(&piece, ',');
        buffer_add_span(&piece, member->name);
        buffer_add_char(&piece, ':');
        if (json_is_named(member, "payload"))
            add_payload(rule, &piece, member->raw);
        else
            buffer_add_span(&piece, member->raw);
    }
    bool fits = rule->pieces.count - own_places <= MAX_PLACES_OF_ID;
    buffer_add_char(&piece, '}');
    words_add(&rule->pieces, buffer_span(&piece));
    buffer_free(&piece);
    return fits || problem_set(problem, 400, "invalid_task", "the payload has \"{id}\" more than %d times",
                               MAX_PLACES_OF_ID);
}

static bool read_task(struct tick_rule *rule, const struct json *value, struct problem *problem)
{
    if (value == NULL || value->type != JSON_OBJECT)
        return refuse(problem, "field \"task\" must be a draft: a JSON object such as {\"text\": \"hello\"}");

    struct json *task = json_parse(value->raw, 1, problem);
    bool valid = task != NULL && check_task(task, problem) && cut_into_pieces(rule, task, problem);
    rule->task = value->raw;
    free(task);
    return valid;
}

bool tick_rule_parse(struct tick_rule *rule, struct span source, struct problem *problem)
{
    *rule = (struct tick_rule){ 0 };
    if (source.size > DRAFT_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the schedule has %zu bytes, and the limit is 1 MiB",
                           source.size);

    struct json *root = json_parse_wrapped(utf8_without_bom(source), 1, 1, problem);
    bool valid = root != NULL && check_fields(root, problem) && read_timing(rule, root, problem) &&
                 read_switches(rule, root, problem) && read_task(rule, json_given(root, "task"), problem);
    free(root);
    return valid;
}

void tick_rule_free(struct tick_rule *rule)
{
    free(rule->line);
    free(rule->time_zone);
    words_free(&rule->pieces);
    *rule = (struct tick_rule){ 0 };
}

char *tick_rule_sample(const struct tick_rule *rule, const char *name)
{
    struct buffer draft = { 0 };
    char *id = string_format("%s~19700101T000000Z", name);

    for (size_t i = 0; i < rule->pieces.count; i++) {
        if (i > 0)
            json_add_string(&draft, span_of(id));
        buffer_add_string(&draft, rule->pieces.items[i]);
    }
    free(id);
    return buffer_take(&draft);
}
