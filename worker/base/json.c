#include "base/json.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_check.h"
#include "base/memory.h"
#include "base/times.h"
#include "base/utf8.h"

#define JSMN_STATIC
#define JSMN_STRICT
#define JSMN_PARENT_LINKS
#include <jsmn.h>

enum { TOKENS_ON_STACK = 128 };

/* jsmn goes on from wherever its parser points, which lets us step over the inside of what stays closed. */
static void tokenize(const struct json_outline *outline, jsmntok_t *tokens, unsigned room)
{
    const struct json_brackets *closed = (const void *)outline->closed.bytes;
    jsmn_parser parser;

    jsmn_init(&parser);
    for (size_t i = 0; i < outline->closed.size / sizeof *closed; i++) {
        jsmn_parse(&parser, outline->root.at, closed[i].open + 1, tokens, room);
        parser.pos = closed[i].close;
    }
    if (jsmn_parse(&parser, outline->root.at, outline->root.size, tokens, room) <= 0)
        abort(); /* The text was checked. */
}

static struct span token_bytes(const char *text, const jsmntok_t *token)
{
    int quote = token->type == JSMN_STRING;

    return (struct span){ text + token->start - quote, (size_t)(token->end - token->start + 2 * quote) };
}

static struct json leaf(struct span raw)
{
    static const char first_bytes[] = "nft0\"[{"; /* in the order of enum json_type */
    const char *known = strchr(first_bytes, raw.at[0]);

    return (struct json){ known ? (enum json_type)(known - first_bytes) : JSON_NUMBER, 1, raw, { 0 } };
}

/* Fills in a value and its descendants, and returns the token that follows theirs. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth was checked */
static const jsmntok_t *build(struct json *value, const char *text, const jsmntok_t *token)
{
    const jsmntok_t *next = token + 1;

    *value = leaf(token_bytes(text, token));
    for (int i = 0; i < token->size; i++) {
        struct json *child = value + value->extent;
        const jsmntok_t *name = value->type == JSON_OBJECT ? next++ : NULL;

        next = build(child, text, next);
        if (name != NULL)
            child->name = token_bytes(text, name);
        value->extent += child->extent;
    }
    return next;
}

static struct json *read_values(const struct json_outline *outline)
{
    struct json *root = memory_resize(NULL, outline->values, sizeof *root);

    if (outline->values == 1) { /* Strict jsmn would refuse a bare number or literal. */
        *root = leaf(outline->root);
        return root;
    }

    unsigned room = 2 * outline->values; /* each may have a name */
    jsmntok_t few[TOKENS_ON_STACK];
    jsmntok_t *tokens = room <= COUNT_OF(few) ? few : memory_resize(NULL, room, sizeof *tokens);

    tokenize(outline, tokens, room);
    build(root, outline->root.at, tokens);
    if (tokens != few)
        free(tokens);
    return root;
}

/* What a text that is no JSON was probably meant as, or NULL. */
static const char *other_format(struct span text)
{
    char start[32] = "";

    if (text.size < 2)
        return NULL;
    memcpy(start, text.at, text.size < sizeof start ? text.size : sizeof start - 1);
    if (string_after(start, "\x1f\x8b") != NULL)
        return "is compressed with gzip";
    if (!start[0] || !start[1] || string_after(start, "\xff\xfe") || string_after(start, "\xfe\xff"))
        return "looks like UTF-16, and must be UTF-8";
    if (string_after(start, "--") != NULL && isgraph((unsigned char)start[2]))
        return "looks like a multipart form";
    if (strncasecmp(start, "%7B", 3) == 0 || start[strspn(start, "abcdefghijklmnopqrstuvwxyz_")] == '=')
        return "looks like a URL-encoded form";
    return NULL;
}

struct json *json_parse_wrapped(struct span text, unsigned levels, unsigned wrappers, struct problem *problem)
{
    struct json_outline outline;
    bool valid = json_check(text, levels, JSON_MAX_DEPTH + wrappers, &outline, problem);
    struct json *root = valid ? read_values(&outline) : NULL;
    const char *format = valid ? NULL : other_format(text);

    if (format != NULL)
        problem_set(problem, problem->status, problem->code, "invalid JSON: the text %s", format);
    buffer_free(&outline.closed);
    return root;
}

struct json *json_parse(struct span text, unsigned levels, struct problem *problem)
{
    return json_parse_wrapped(text, levels, 0, problem);
}

const struct json *json_first(const struct json *parent)
{
    return parent != NULL && parent->extent > 1 ? parent + 1 : NULL;
}

const struct json *json_next(const struct json *parent, const struct json *child)
{
    const struct json *next = child + child->extent;

    return next < parent + parent->extent ? next : NULL;
}

static struct span unquoted(struct span quoted)
{
    return quoted.size >= 2 ? (struct span){ quoted.at + 1, quoted.size - 2 } : span_of("");
}

void json_decode(struct buffer *out, struct span quoted)
{
    struct span rest = unquoted(quoted);
    uint32_t character = 0;

    for (const char *escape; (escape = memchr(rest.at, '\\', rest.size)) != NULL;) {
        buffer_add(out, rest.at, (size_t)(escape - rest.at));
        rest = span_after(rest, (size_t)(escape - rest.at));

        size_t size = json_unescape(rest, &character);
        assert(size > 0);
        utf8_encode(out, character);
        rest = span_after(rest, size);
    }
    buffer_add_span(out, rest);
}

/* It stops at the first difference, since a look-up may hold one name against a great many. */
static bool decodes_to(struct span quoted, const char *text)
{
    for (struct span rest = unquoted(quoted); rest.size > 0;) {
        size_t read = 1, matched = 1;
        uint32_t meant = 0, found = 0;

        if (rest.at[0] == '\\') {
            read = json_unescape(rest, &meant);
            matched = utf8_decode((struct span){ text, strnlen(text, 4) }, &found);
        }
        if (*text == '\0' || matched == 0 || (rest.at[0] == '\\' ? found != meant : rest.at[0] != *text))
            return false;
        rest = span_after(rest, read);
        text += matched;
    }
    return *text == '\0';
}

bool json_is_named(const struct json *member, const char *name)
{
    return member != NULL && member->name.at != NULL && decodes_to(member->name, name);
}

bool json_is_text(const struct json *value, const char *text)
{
    return value != NULL && value->type == JSON_STRING && text != NULL && decodes_to(value->raw, text);
}

char *json_text(const struct json *value)
{
    struct buffer decoded = { 0 };

    if (value == NULL || value->type != JSON_STRING)
        return NULL;
    if (memchr(value->raw.at, '\\', value->raw.size) == NULL)
        return span_copy(unquoted(value->raw));
    json_decode(&decoded, value->raw);
    if (strlen(decoded.bytes) == decoded.size)
        return buffer_take(&decoded);
    buffer_free(&decoded);
    return NULL;
}

char *json_name(const struct json *member)
{
    return json_text(&(struct json){ .type = JSON_STRING, .raw = member->name });
}

bool json_duration(const struct json *value, int64_t *duration)
{
    char *text = json_text(value);
    bool valid = value != NULL && duration_parse(text ? span_of(text) : value->raw, duration);

    free(text);
    return valid;
}

bool json_integer(const struct json *value, int64_t *number)
{
    if (value == NULL || value->type != JSON_NUMBER)
        return false;

    const char *at = value->raw.at;
    const char *end = at + value->raw.size;
    int sign = *at == '-' ? -1 : 1;
    int64_t sum = 0;

    for (at += sign < 0; at < end && isdigit((unsigned char)*at); at++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, sign * (*at - '0'), &sum))
            return false;
    while (at < end && (*at == '.' || *at == '0')) /* Some encoders write 5 as 5.0. */
        at++;
    if (at < end)
        return false;
    *number = sum;
    return true;
}

const struct json *json_member(const struct json *object, const char *name)
{
    JSON_EACH (member, object)
        if (json_is_named(member, name))
            return member;
    return NULL;
}

const struct json *json_given(const struct json *object, const char *name)
{
    const struct json *member = json_member(object, name);

    return member != NULL && member->type != JSON_NULL ? member : NULL;
}

bool json_check_members(const struct json *object, const char *const names[], const char *code,
                        struct problem *problem)
{
    JSON_EACH (member, object) {
        const char *const *name = names;

        while (*name != NULL && !json_is_named(member, *name))
            name++;
        if (*name == NULL)
            return problem_set(problem, 400, code, "unknown field %.*s", quoted_size(member->name),
                               member->name.at);
        if (json_member(object, *name) != member)
            return problem_set(problem, 400, code, "field \"%s\" is repeated", *name);
    }
    return true;
}

static const struct json *element(const struct json *array, const char *index)
{
    size_t digits = strspn(index, "0123456789");

    if (digits == 0 || index[digits] != '\0' || (index[0] == '0' && digits > 1))
        return NULL;

    unsigned long before = strtoul(index, NULL, 10);
    JSON_EACH (child, array)
        if (before-- == 0)
            return child;
    return NULL;
}

bool json_pointer_is_valid(const char *pointer)
{
    for (const char *tilde = pointer; (tilde = strchr(tilde, '~')) != NULL; tilde++)
        if (tilde[1] != '0' && tilde[1] != '1')
            return false;
    return *pointer == '\0' || *pointer == '/';
}

const struct json *json_pointer(const struct json *root, const char *pointer)
{
    const struct json *found = root;
    struct buffer step = { 0 };

    if (pointer == NULL || !json_pointer_is_valid(pointer))
        return NULL;
    while (found != NULL && *pointer++ == '/') {
        buffer_truncate(&step, 0);
        for (; *pointer != '\0' && *pointer != '/'; pointer++)
            buffer_add(&step, *pointer != '~' ? pointer : *++pointer == '0' ? "~" : "/", 1);
        found = (found->type == JSON_ARRAY ? element : json_member)(found, buffer_span(&step).at);
    }
    buffer_free(&step);
    return found;
}

unsigned json_pointer_depth(const char *pointer)
{
    unsigned levels = 0;

    for (const char *at = pointer; *at != '\0'; at++)
        levels += *at == '/';
    return levels;
}

const struct json *json_pointer_alone(const struct json *root, const char *pointer)
{
    const struct json *value = json_pointer(root, pointer);
    bool is_alone = value != NULL;

    for (const struct json *parent = root, *child; is_alone && parent != value; parent = child) {
        for (child = json_first(parent); value >= child + child->extent;)
            child = json_next(parent, child);
        if (parent->type != JSON_OBJECT)
            continue;

        char *name = json_name(child);
        JSON_EACH (member, parent)
            is_alone &= member == child || !json_is_named(member, name);
        free(name);
    }
    return is_alone ? value : NULL;
}
