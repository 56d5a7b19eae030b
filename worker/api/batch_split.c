#include "api/batch_split.h"

#include <string.h>
#include <sys/param.h>

#include "base/utf8.h"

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
    if (memchr(body.at, '\0', MIN(body.size, 4)) != NULL)
        return problem_set(problem, 400, "invalid_json", "the batch is not UTF-8 text");

    bool split = *splitter.at == '[' ? split_array(&splitter, problem) : split_lines(&splitter, problem);
    *count = splitter.count;
    return split;
}
