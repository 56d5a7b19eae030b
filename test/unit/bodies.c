#include <criterion/criterion.h>
#include <string.h>

#include "api/resolution.h"
#include "base/memory.h"

TestSuite(bodies, .timeout = 60);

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
