#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

TestSuite(json, .timeout = 60);

static struct problem problem;

static struct json *parse(const char *text)
{
    struct json *root = json_parse(span_of(text), JSON_MAX_DEPTH, &problem);

    cr_assert_not_null(root, "%s: %s", text, problem.detail);
    return root;
}

static bool accepts(struct span text, unsigned levels)
{
    struct json *root = json_parse(text, levels, &problem);
    bool accepted = root != NULL;

    free(root);
    return accepted;
}

static void add_repeated(struct buffer *out, const char *piece, size_t count)
{
    while (count-- > 0)
        buffer_add_string(out, piece);
}

Test(json, takes_every_form_of_value)
{
    static const struct {
        const char *text;
        enum json_type type;
    } cases[] = {
        { "null", JSON_NULL },
        { "false", JSON_FALSE },
        { "true", JSON_TRUE },
        { "0", JSON_NUMBER },
        { "-0.0e-0", JSON_NUMBER },
        { "1E+999999", JSON_NUMBER },
        { "\"\"", JSON_STRING },
        { "\"\\u0000\\/\\uD834\\uDD1E\x7F\xF4\x8F\xBF\xBF\"", JSON_STRING },
        { "[]", JSON_ARRAY },
        { "[ 1 ,\t[\r\n] , { } ]", JSON_ARRAY },
        { "{\"\":{\"\":null},\"\":1}", JSON_OBJECT },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *padded = string_format(" \r\n\t%s\n", cases[i].text);
        struct json *root = parse(padded);

        cr_expect_eq(root->type, cases[i].type, "%s", cases[i].text);
        cr_expect(span_is(root->raw, cases[i].text));
        free(root);
        free(padded);
    }
}

Test(json, refuses_what_is_not_json_and_says_where)
{
    static const char *const cases[][2] = {
        { "", "the text is empty" },
        { " \n", "the text is empty" },
        { "[1,]", "line 1, column 4: expected a value" },
        { "[,1]", "column 2: expected a value" },
        { "[1 2]", "expected \",\" or \"]\"" },
        { "[1}", "expected \",\" or \"]\"" },
        { "{\"a\":1,}", "expected a name" },
        { "{'a':1}", "expected a name" },
        { "{\"a\"}", "expected \":\"" },
        { "{\"a\":}", "expected a value" },
        { "{\"a\":1\n \"\xC3\xA9\":2}", "line 2, column 2" },
        { "[\"\xC3\xA9\" x]", "column 6" },
        { "{\"a\":1", "ends too early" },
        { "\"open", "ends too early" },
        { "1 2", "after the value" },
        { "01", "after the value" },
        { "0x1", "after the value" },
        { "[tru]", "expected a value" },
        { "[NaN]", "expected a value" },
        { "[+1]", "expected a value" },
        { "[.5]", "expected a value" },
        { "[-]", "expected a digit" },
        { "[1.]", "expected a digit" },
        { "[1e+]", "expected a digit" },
        { "\f1", "expected a value" },
        { "\"a\tb\"", "control character" },
        { "\"\\x41\"", "invalid escape" },
        { "\"\\u12G4\"", "invalid escape" },
        { "\"\\uD800\"", "lone surrogate" },
        { "\"\\uDC00\\uD800\"", "lone surrogate" },
        { "\"\\uD800\\u0041\"", "lone surrogate" },
        { "\"\xC0\x80\"", "invalid UTF-8" },
        { "\"\xED\xA0\x80\"", "invalid UTF-8" },
        { "\"\xF4\x90\x80\x80\"", "invalid UTF-8" },
        { "{\"caf\xE9\":1}", "invalid UTF-8" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (unsigned levels = 0; levels < 3; levels++) {
            cr_assert_not(accepts(span_of(cases[i][0]), levels), "%s", cases[i][0]);
            cr_expect_eq(problem.status, 400);
            cr_expect_str_eq(problem.code, "invalid_json");
            cr_expect(strstr(problem.detail, cases[i][1]), "%s: %s", cases[i][0], problem.detail);
        }
    }
    cr_expect_not(accepts((struct span){ "1\0", 2 }, 1));
    cr_expect_not(accepts(span_of(NULL), 1));
}

Test(json, judges_every_byte_at_every_place_in_a_long_string)
{
    for (size_t place = 1; place < 20; place++) {
        for (int byte = 0; byte < 256; byte++) {
            char text[] = "\"zzzzzzzzzzzzzzzzzzzzzzzz\"";

            text[place] = (char)byte;
            cr_assert_eq(accepts((struct span){ text, sizeof text - 1 }, 1),
                         byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\');
        }
    }
}

Test(json, nests_64_levels_beside_its_wrappers)
{
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 2; depth++) {
        struct buffer text = { 0 };

        add_repeated(&text, "[", depth);
        add_repeated(&text, "]", depth);
        cr_expect_eq(accepts(buffer_span(&text), 1), depth == JSON_MAX_DEPTH);

        struct json *wrapped = json_parse_wrapped(buffer_span(&text), 1, 1, &problem);
        cr_expect_eq(wrapped != NULL, depth <= JSON_MAX_DEPTH + 1);
        free(wrapped);
        buffer_free(&text);
    }
}

Test(json, closed_values_keep_their_bytes_and_have_no_children)
{
    struct json *root = json_parse(span_of("{\"a\": {\"]\": [1.10, \"}\"]} ,\"b\":[],\"c\":7}"), 1, &problem);

    cr_assert_not_null(root);
    cr_expect_eq(root->extent, 4);
    cr_expect(span_is(json_member(root, "a")->raw, "{\"]\": [1.10, \"}\"]}"));
    cr_expect_null(json_first(json_member(root, "a")));
    cr_expect(span_is(json_member(root, "b")->raw, "[]"));
    cr_expect(span_is(json_member(root, "c")->raw, "7"));
    free(root);
}

Test(json, only_open_values_count_against_the_limit)
{
    struct buffer text = { 0 };

    buffer_add_string(&text, "[[");
    add_repeated(&text, "0,", JSON_MAX_VALUES);
    buffer_add_string(&text, "0]]");
    cr_expect(accepts(buffer_span(&text), 1));
    cr_expect_not(accepts(buffer_span(&text), 2));
    cr_expect(strstr(problem.detail, "too many values"));
    buffer_free(&text);
}

Test(json, decodes_strings_and_names)
{
    struct json *root =
        parse("{\"\\u0061b\":\"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u00e9\\uD834\\uDD1E\",\"nul\":\"a\\u0000\"}");
    char *text = json_text(json_member(root, "ab"));

    cr_expect_str_eq(text, "\"\\/\b\f\n\r\t\xC3\xA9\xF0\x9D\x84\x9E");
    cr_expect(json_is_text(json_member(root, "ab"), text));
    cr_expect_null(json_member(root, "a"));
    cr_expect_null(json_member(root, "nu"));
    cr_expect_null(json_member(root, "null"));
    cr_expect_null(json_text(json_member(root, "nul")));
    cr_expect_not(json_is_text(json_member(root, "nul"), "a"));
    free(text);
    free(root);
}

Test(json, reads_whole_numbers_that_fit)
{
    static const int64_t expected[] = { 0, 5, -12, INT64_MAX, INT64_MIN };
    struct json *good = parse("[-0, 5.00, -12, 9223372036854775807, -9223372036854775808]");
    struct json *bad = parse("[1.5, 1.01, 1e-1, 9223372036854775808, -9223372036854775809, \"1\", null]");
    const int64_t *next = expected;
    int64_t number = 0;

    JSON_EACH (value, good)
        cr_expect(json_integer(value, &number) && number == *next++);
    JSON_EACH (value, bad)
        cr_expect_not(json_integer(value, &number));
    free(good);
    free(bad);
}

Test(json, follows_pointers)
{
    static const char *const cases[][2] = {
        { "/list/1/id", "7" }, { "/list/0", "[0]" },
        { "/a~1b", "1" },      { "/~0", "2" },
        { "/~01", "3" },       { "/", "{\"\":4}" },
        { "//", "4" },         { "/0", "5" },
        { "/list/2", NULL },   { "/list/01", NULL },
        { "/list/-", NULL },   { "/list/", NULL },
        { "/0/0", NULL },      { "list", NULL },
        { "/~", NULL },        { "/list/99999999999999999999999", NULL },
    };
    struct json *root = parse("{\"list\":[[0],{\"id\":7}],\"a/b\":1,\"~\":2,\"~1\":3,\"\":{\"\":4},\"0\":5}");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct json *found = json_pointer(root, cases[i][0]);
        cr_expect(cases[i][1] ? found && span_is(found->raw, cases[i][1]) : !found, "%s", cases[i][0]);
    }
    cr_expect_eq(json_pointer(root, ""), root);
    cr_expect_null(json_pointer(NULL, "/list"));
    free(root);
}

Test(json, writes_valid_json_from_any_bytes)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    json_put_text(&out, "absent", NULL);
    json_put_moment(&out, "never", 0);
    json_put_text(&out, "text", "\"\\\n\x1B\xC3\xA9\xFF{");
    json_put_integer(&out, "least", INT64_MIN);
    json_put_bool(&out, "on", false);
    json_put_moment(&out, "at", 1);
    json_add_name(&out, "nul");
    json_add_string(&out, (struct span){ "", 1 });
    cr_expect_str_eq(out.bytes,
                     "{\"text\":\"\\\"\\\\\\n\\u001b\xC3\xA9\xEF\xBF\xBD{\",\"least\":-9223372036854775808,"
                     "\"on\":false,\"at\":\"1970-01-01T00:00:00.000001Z\",\"nul\":\"\\u0000\"");
    buffer_free(&out);
}
