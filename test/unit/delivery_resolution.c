#include <criterion/criterion.h>
#include <string.h>

#include "api/resolution.h"
#include "base/memory.h"

TestSuite(delivery_resolution, .timeout = 60);

Test(delivery_resolution, an_attempt_is_a_whole_number_or_absent)
{
    enum { ABSENT = -1, REFUSED = -2 };
    static const struct {
        const char *body;
        int64_t attempt;
    } cases[] = {
        { "{\"action\":\"reject\"}", ABSENT },
        { "{\"action\":\"reject\",\"attempt\":null}", ABSENT },
        { "{\"action\":\"reject\",\"attempt\":0}", 0 },
        { "{\"action\":\"reject\",\"attempt\":12}", 12 },
        { "{\"action\":\"reject\",\"attempt\":-1}", REFUSED },
        { "{\"action\":\"reject\",\"attempt\":1.5}", REFUSED },
        { "{\"action\":\"reject\",\"attempt\":\"1\"}", REFUSED },
        { "{\"action\":\"reject\",\"attempt\":1,\"attempt\":2}", REFUSED },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct resolution resolution;
        struct problem problem;

        if (resolution_parse(&resolution, span_of(cases[i].body), &problem)) {
            cr_expect_eq(resolution.action, RESOLVE_REJECT);
            cr_expect_eq(resolution.has_attempt ? resolution.attempt : ABSENT, cases[i].attempt, "%s",
                         cases[i].body);
        } else {
            cr_expect(cases[i].attempt == REFUSED && problem.status == 400 &&
                          strstr(problem.detail, "\"attempt\""),
                      "%s", cases[i].body);
        }
        resolution_free(&resolution);
    }
}
