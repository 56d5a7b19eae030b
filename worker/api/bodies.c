#include "api/bodies.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/utf8.h"

#define INVALID(problem, ...) problem_set(problem, 400, "invalid_request", __VA_ARGS__)

struct splitter {
    const char *at, *end;
    const char *counted; /* `line` is the line of this byte */
    size_t line;
    struct batch_item *items;
    size_t count;
};

static bool is_space(char character)
{
    return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

/* False at the end of the body. */
static bool skip_space(struct splitter *splitter)
{
    while (splitter->at < splitter->end && is_space(*splitter->at))
        splitter->at++;
    return splitter->at < splitter->end;
}

static const char *line_end(const char *at, const char *end)
{
    const char *found = memchr(at, '\n', (size_t)(end - at));

    return found ? found : end;
}

static size_t current_line(struct splitter *splitter)
{
    while ((splitter->counted = line_end(splitter->counted, splitter->at)) < splitter->at) {
        splitter->counted++;
        splitter->line++;
    }
    return splitter->line;
}

static struct span without_trailing_space(const char *at, const char *end)
{
    while (end > at && is_space(end[-1]))
        end--;
    return (struct span){ at, (size_t)(end - at) };
}

static bool take_item(struct splitter *splitter, const char *end, struct problem *problem)
{
    if (splitter->count == BATCH_MAX_DRAFTS) {
        problem_set(problem, 413, "too_large", "the batch has more than %d drafts", BATCH_MAX_DRAFTS);
        return problem_hint(problem, "Send them in several batches.");
    }
    splitter->items[splitter->count++] =
        (struct batch_item){ without_trailing_space(splitter->at, end), current_line(splitter) };
    splitter->at = end;
    return true;
}

/* The comma or bracket that ends an array's element, or `end`. */
static const char *element_end(const char *at, const char *end)
{
    size_t depth = 0;
    bool in_string = false;

    for (; at < end; at++) {
        if (in_string && *at == '\\' && at + 1 < end)
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            continue;
        else if (*at == '{' || *at == '[')
            depth++;
        else if (depth == 0 && (*at == ',' || *at == ']'))
            break;
        else if (depth > 0 && (*at == '}' || *at == ']'))
            depth--;
    }
    return at;
}

static bool split_array(struct splitter *splitter, struct problem *problem)
{
    do {
        splitter->at++;
        if (skip_space(splitter) && *splitter->at == ']' && splitter->count == 0)
            break;
        const char *end = element_end(splitter->at, splitter->end);
        if (end == splitter->end)
            return problem_set(problem, 400, "invalid_json", "the batch's array is not closed after line %zu",
                               current_line(splitter));
        if (!take_item(splitter, end, problem))
            return false;
    } while (*splitter->at == ',');

    splitter->at++;
    if (skip_space(splitter))
        return problem_set(problem, 400, "invalid_json",
                           "line %zu goes on after the end of the batch's array", current_line(splitter));
    return true;
}

/* A draft is a line. As jq prints it, it is also a `{` by itself, indented lines, and a `}` by itself. */
static const char *draft_end(const char *at, const char *end)
{
    const char *first = line_end(at, end), *last = first;

    if (!span_is(without_trailing_space(at, first), "{"))
        return first;
    while (end - last > 1 && last[1] != '{' && last[1] != '}')
        last = line_end(last + 1, end);
    return end - last > 1 && last[1] == '}' ? line_end(last + 1, end) : first;
}

static bool split_lines(struct splitter *splitter, struct problem *problem)
{
    while (skip_space(splitter))
        if (!take_item(splitter, draft_end(splitter->at, splitter->end), problem))
            return false;
    return true;
}

bool batch_split(struct span body, struct batch_item items[static BATCH_MAX_DRAFTS], size_t *count,
                 struct problem *problem)
{
    if (body.size > BATCH_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the batch has %zu bytes, and the limit is %d MiB",
                           body.size, BATCH_MAX_SIZE >> 20);
    body = utf8_without_bom(body);

    struct splitter splitter = { body.at, body.at + body.size, body.at, 1, items, 0 };
    if (!skip_space(&splitter))
        return problem_set(problem, 400, "invalid_json",
                           "the batch is empty: send a JSON array or JSON Lines");
    /* UTF-16 would be cut at half a character, and give a puzzling result for each piece. */
    if (memchr(body.at, '\0', body.size < 4 ? body.size : 4) != NULL)
        return problem_set(problem, 400, "invalid_json", "the batch is not UTF-8 text");

    bool split = *splitter.at == '[' ? split_array(&splitter, problem) : split_lines(&splitter, problem);
    *count = splitter.count;
    return split;
}

static bool read_action(const struct json *value, enum resolve_action *action, struct problem *problem)
{
    for (*action = RESOLVE_CONFIRM; *action <= RESOLVE_RESEND; (*action)++)
        if (json_is_text(value, resolve_action_name(*action)))
            return true;
    return INVALID(problem, "field \"action\" must be \"confirm\", \"abandon\", \"query\" or \"resend\"");
}

static bool read_text(const struct json *root, const char *name, const char **text, struct problem *problem)
{
    const struct json *value = json_member(root, name);

    if (value == NULL || value->type == JSON_NULL)
        return true;
    char *given = json_text(value);
    bool fits = given != NULL && strlen(given) <= RESOLUTION_MAX_TEXT;
    if (fits && !utf8_is_blank(span_of(given)))
        *text = given;
    else
        free(given);
    return fits || INVALID(problem, "field \"%s\" must be a string of up to %d bytes, without \\u0000", name,
                           RESOLUTION_MAX_TEXT);
}

static bool read_resolution(struct resolution *resolution, const struct json *root, struct problem *problem)
{
    const struct json *action = json_member(root, "action"), *force = json_member(root, "force");

    if (root->type != JSON_OBJECT)
        return INVALID(problem, "the body must be an object such as {\"action\": \"query\"}");
    JSON_EACH (member, root)
        if (member != action && member != force && member != json_member(root, "reference") &&
            member != json_member(root, "note"))
            return INVALID(problem, "field %.*s is unknown or repeated", (int)member->name.size,
                           member->name.at);
    if (force != NULL && force->type != JSON_TRUE && force->type != JSON_FALSE && force->type != JSON_NULL)
        return INVALID(problem, "field \"force\" must be true or false");
    resolution->force = force != NULL && force->type == JSON_TRUE;
    return read_action(action, &resolution->action, problem) &&
           read_text(root, "reference", &resolution->reference, problem) &&
           read_text(root, "note", &resolution->note, problem);
}

bool resolution_parse(struct resolution *resolution, struct span body, struct problem *problem)
{
    *resolution = (struct resolution){ 0 };
    if (body.size > RESOLUTION_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the body has %zu bytes, and the limit is %d KiB",
                           body.size, RESOLUTION_MAX_SIZE >> 10);

    struct json *root = json_parse(utf8_without_bom(body), 1, problem);
    bool valid = root != NULL && read_resolution(resolution, root, problem);
    free(root);
    return valid;
}

void resolution_free(struct resolution *resolution)
{
    free((char *)resolution->reference);
    free((char *)resolution->note);
}
