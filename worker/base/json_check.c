#include "base/json_check.h"

#include <ctype.h>
#include <string.h>

#include "base/utf8.h"

struct reader {
    const char *at, *end;
    unsigned levels, max_depth;
    struct json_outline *outline;
    const char *fault;
};

size_t json_plain_run(struct span bytes)
{
    const uint64_t each = 0x0101010101010101;
    size_t run = 0;

    /* Eight at a time. A byte's top bit comes out set if it is a control, a quote, a backslash or not ASCII.
     */
    for (uint64_t word; bytes.size - run >= sizeof word; run += sizeof word) {
        memcpy(&word, bytes.at + run, sizeof word);
        if ((word | (word - each * ' ') | ((word ^ each * '"') - each) | ((word ^ each * '\\') - each)) &
            each * 0x80)
            break;
    }
    while (run < bytes.size && (signed char)bytes.at[run] >= ' ' && bytes.at[run] != '"' &&
           bytes.at[run] != '\\')
        run++;
    return run;
}

/* Reads \uXXXX. */
static bool read_code_unit(struct span bytes, uint32_t *unit)
{
    if (bytes.size < 6 || bytes.at[0] != '\\' || bytes.at[1] != 'u')
        return false;

    int high = hex_byte(bytes.at + 2), low = hex_byte(bytes.at + 4);

    if (high < 0 || low < 0)
        return false;
    *unit = (uint32_t)(high << 8 | low);
    return true;
}

size_t json_unescape(struct span bytes, uint32_t *character)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = bytes.size >= 2 ? memchr(letters, bytes.at[1], sizeof letters - 1) : NULL;
    uint32_t low = 0;

    if (letter != NULL) {
        *character = (uint32_t)meanings[letter - letters];
        return 2;
    }
    if (!read_code_unit(bytes, character))
        return 0;
    if (*character < 0xD800 || *character > 0xDFFF)
        return 6;
    if (*character > 0xDBFF || !read_code_unit(span_after(bytes, 6), &low) || low < 0xDC00 || low > 0xDFFF)
        return 0;
    *character = 0x10000 + ((*character - 0xD800) << 10) + (low - 0xDC00);
    return 12;
}

static struct span rest(const struct reader *reader)
{
    return (struct span){ reader->at, (size_t)(reader->end - reader->at) };
}

/* The end reads as a NUL, which the grammar allows nowhere. */
static int peek(const struct reader *reader)
{
    return reader->at < reader->end ? (unsigned char)*reader->at : '\0';
}

static bool take(struct reader *reader, int wanted)
{
    if (peek(reader) != wanted)
        return false;
    reader->at++;
    return true;
}

static void skip_space(struct reader *reader)
{
    for (int next; (next = peek(reader)) == ' ' || next == '\n' || next == '\r' || next == '\t';)
        reader->at++;
}

static bool fail(struct reader *reader, const char *fault)
{
    reader->fault = fault;
    return false;
}

static bool check_string(struct reader *reader)
{
    uint32_t character = 0;

    for (reader->at++;;) {
        reader->at += json_plain_run(rest(reader));
        if (take(reader, '"'))
            return true;
        if (peek(reader) < ' ')
            return fail(reader, "a control character in a string must be escaped");

        bool escape = peek(reader) == '\\';
        size_t size = (escape ? json_unescape : utf8_decode)(rest(reader), &character);
        if (size == 0 && !escape)
            return fail(reader, "invalid UTF-8");
        if (size == 0)
            return fail(reader,
                        read_code_unit(rest(reader), &character) ? "lone surrogate" : "invalid escape");
        reader->at += size;
    }
}

static bool check_digits(struct reader *reader)
{
    if (!isdigit(peek(reader)))
        return fail(reader, "expected a digit");
    while (isdigit(peek(reader)))
        reader->at++;
    return true;
}

static bool check_number(struct reader *reader)
{
    take(reader, '-');
    if (!take(reader, '0') && !check_digits(reader))
        return false;
    if (take(reader, '.') && !check_digits(reader))
        return false;
    if (!take(reader, 'e') && !take(reader, 'E'))
        return true;
    if (!take(reader, '+'))
        take(reader, '-');
    return check_digits(reader);
}

static bool check_word(struct reader *reader, const char *word)
{
    size_t size = strlen(word);

    if (rest(reader).size < size || memcmp(reader->at, word, size) != 0)
        return fail(reader, "expected a value");
    reader->at += size;
    return true;
}

static bool check_name(struct reader *reader)
{
    if (peek(reader) != '"')
        return fail(reader, "expected a name in double quotes");
    if (!check_string(reader))
        return false;
    skip_space(reader);
    if (!take(reader, ':'))
        return fail(reader, "expected \":\"");
    skip_space(reader);
    return true;
}

static bool check_value(struct reader *reader, unsigned depth);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth */
static bool check_children(struct reader *reader, unsigned depth, bool named)
{
    int closer = named ? '}' : ']';

    skip_space(reader);
    if (take(reader, closer))
        return true;
    do {
        skip_space(reader);
        if ((named && !check_name(reader)) || !check_value(reader, depth))
            return false;
        skip_space(reader);
    } while (take(reader, ','));
    return take(reader, closer) ||
           fail(reader, named ? "expected \",\" or \"}\"" : "expected \",\" or \"]\"");
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth */
static bool check_container(struct reader *reader, unsigned depth)
{
    const char *root = reader->outline->root.at;
    const char *open = reader->at;

    if (depth == reader->max_depth)
        return fail(reader, "more than 64 levels of nesting");
    reader->at++;
    if (!check_children(reader, depth + 1, *open == '{'))
        return false;
    if (depth == reader->levels) {
        struct json_brackets brackets = { (uint32_t)(open - root), (uint32_t)(reader->at - 1 - root) };
        buffer_add(&reader->outline->closed, &brackets, sizeof brackets);
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth */
static bool check_value(struct reader *reader, unsigned depth)
{
    int first = peek(reader);

    if (depth <= reader->levels && ++reader->outline->values > JSON_MAX_VALUES)
        return fail(reader, "too many values");
    if (first == '"')
        return check_string(reader);
    if (first == '{' || first == '[')
        return check_container(reader, depth);
    if (first == '-' || isdigit(first))
        return check_number(reader);
    return check_word(reader, first == 't' ? "true" : first == 'f' ? "false" : "null");
}

static bool explain(const struct reader *reader, const char *start, struct problem *problem)
{
    size_t line = 1;
    size_t column = 1;

    if (reader->outline->root.at == reader->end)
        return problem_set(problem, 400, "invalid_json", "invalid JSON: the text is empty");
    for (const char *at = start; at < reader->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    return problem_set(problem, 400, "invalid_json", "invalid JSON at line %zu, column %zu: %s", line, column,
                       reader->at == reader->end ? "the text ends too early" : reader->fault);
}

bool json_check(struct span text, unsigned levels, unsigned max_depth, struct json_outline *outline,
                struct problem *problem)
{
    const char *start = text.at ? text.at : "";
    struct reader reader = { start, start + text.size, levels, max_depth, outline, NULL };

    skip_space(&reader);
    *outline = (struct json_outline){ .root.at = reader.at };
    if (text.size > INT32_MAX) /* jsmn counts in int */
        return problem_set(problem, 400, "invalid_json", "invalid JSON: the text is over 2 GiB");
    if (!check_value(&reader, 0))
        return explain(&reader, start, problem);
    outline->root.size = (size_t)(reader.at - outline->root.at);

    skip_space(&reader);
    reader.fault = "unexpected text after the value";
    return reader.at == reader.end || explain(&reader, start, problem);
}
