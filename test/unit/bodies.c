#include <criterion/criterion.h>
#include <string.h>

#include "api/batch_split.h"
#include "api/resolution.h"
#include "base/memory.h"

TestSuite(bodies, .timeout = 60);

static struct batch_item items[BATCH_MAX_DRAFTS];

Test(bodies, a_batch_is_cut_into_its_drafts)
{
    /* Each draft is shown as <line:source>. */
    static const char *const cases[][2] = {
        { "[]", "" },
        { " [ \n ] \n", "" },
        { "[{\"a\":[1,2]},\n {\"b\":\"],\\\"\"} ]", "<1:{\"a\":[1,2]}><2:{\"b\":\"],\\\"\"}>" },
        { "[1,{oops},{},]", "<1:1><1:{oops}><1:{}><1:>" },
        { "\xef\xbb\xbf{}\r\n\r\n \t\r\n{ }\r\n", "<1:{}><4:{ }>" },
        { "{\"cut\":\"short\n{}", "<1:{\"cut\":\"short><2:{}>" },
        { "{\n  \"a\": {\n  }\n}\n{\r\n}", "<1:{\n  \"a\": {\n  }\n}><5:{\r\n}>" },
        { "{\n{}\n}", "<1:{><2:{}><3:}>" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer shown = { 0 };
        struct problem problem;
        size_t count;

        cr_assert(batch_split(span_of(cases[i][0]), items, &count, &problem), "%s", cases[i][0]);
        for (size_t j = 0; j < count; j++)
            buffer_printf(&shown, "<%zu:%.*s>", items[j].line, (int)items[j].source.size, items[j].source.at);
        cr_assert_str_eq(buffer_span(&shown).at, cases[i][1]);
        buffer_free(&shown);
    }
}

Test(bodies, a_batch_without_a_clear_end_is_refused_whole)
{
    static const char *const cases[] = { "", " \n", "[", "[{},", "[{}", "[{\"a\":\"]\\", "[{}] {}" };
    struct problem problem;
    size_t count;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_not(batch_split(span_of(cases[i]), items, &count, &problem), "%s", cases[i]);
        cr_assert_str_eq(problem.code, "invalid_json");
    }
    cr_assert_not(batch_split((struct span){ "\xff\xfe{\0}\0", 6 }, items, &count, &problem));
}

Test(bodies, reads_a_resolution)
{
    struct resolution resolution;
    struct problem problem;

    cr_assert(resolution_parse(
        &resolution,
        span_of("{\"action\":\"resend\",\"note\":\"\\u00e9\",\"reference\":\" \",\"force\":true}"),
        &problem));
    cr_assert(resolution.action == RESOLVE_RESEND && resolution.force && resolution.reference == NULL);
    cr_assert_str_eq(resolution.note, "é");
    resolution_free(&resolution);
}

Test(bodies, a_bad_resolution_is_refused_by_field)
{
    static const char *const cases[][2] = {
        { "[]", "object" },
        { "{}", "\"action\"" },
        { "{\"action\":\"retry\"}", "\"action\"" },
        { "{\"action\":\"query\",\"action\":\"resend\"}", "repeated" },
        { "{\"action\":\"query\",\"actor\":\"root\"}", "\"actor\"" },
        { "{\"action\":\"abandon\",\"force\":\"false\"}", "\"force\"" },
        { "{\"action\":\"confirm\",\"reference\":\"r\",\"note\":\"\\u0000\"}", "\"note\"" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct resolution resolution;
        struct problem problem;

        cr_assert_not(resolution_parse(&resolution, span_of(cases[i][0]), &problem), "%s", cases[i][0]);
        cr_assert(problem.status == 400 && strstr(problem.detail, cases[i][1]), "%s", problem.detail);
        resolution_free(&resolution);
    }
}
