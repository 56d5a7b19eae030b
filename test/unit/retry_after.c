#include <criterion/criterion.h>

#include "action/retry_after.h"
#include "base/memory.h"

/* Sun, 06 Nov 1994 08:49:37 GMT, and a quarter of a second. */
#define NOW (784111777 * SECOND + 250 * MILLISECOND)
#define HOUR_BEHIND "Sun, 06 Nov 1994 07:49:37 GMT"

TestSuite(retry_after, .timeout = 60);

Test(retry_after, is_read_as_servers_write_it)
{
    static const struct {
        const char *value, *date;
        usec wait;
    } cases[] = {
        { "120", NULL, 2 * MINUTE },
        { " \t007 ", HOUR_BEHIND, 7 * SECOND },
        { "0.5", NULL, 500 * MILLISECOND },
        { "1.0000001", NULL, SECOND + 1 },
        { "1.2E2", NULL, 2 * MINUTE },
        { "+30 Seconds", NULL, 30 * SECOND },
        { "5m", NULL, 5 * MINUTE },
        { "10, 60,30", NULL, MINUTE },
        { "86401", NULL, DAY },
        { "99999999999999999999999999999999", NULL, DAY },
        { "1e999", NULL, DAY },
        { "Sun, 06 Nov 1994 08:50:37 GMT", NULL, MINUTE - 250 * MILLISECOND },
        { "Sun, 06 Nov 1994 08:50:37 GMT", "today", MINUTE - 250 * MILLISECOND },
        { "Sun, 06 Nov 1994 07:50:37 GMT", HOUR_BEHIND, MINUTE },
        { "Sunday, 06-Nov-94 07:50:37 GMT", HOUR_BEHIND, MINUTE },
        { "Sun Nov  6 07:50:37 1994", HOUR_BEHIND, MINUTE },
        { "Sun, 6 Nov 1994 08:50:37 +0100", HOUR_BEHIND, MINUTE },
        { "1994-11-06T07:50:37Z", HOUR_BEHIND, MINUTE },
        { "Sun, 06 Nov 1994 07:50:37 GMT, Sun, 06 Nov 1994 07:51:37 GMT", HOUR_BEHIND, 2 * MINUTE },
        { "Fri, 31 Dec 9999 23:59:59 GMT", NULL, DAY },
        { HOUR_BEHIND, NULL, 0 },
        { "0", NULL, 0 },
        { "-5", NULL, 0 },
        { "nan", NULL, 0 },
        { "soon", NULL, 0 },
        { "", NULL, 0 },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        usec wait = retry_after_parse(cases[i].value, cases[i].date, NOW);

        cr_expect_eq(wait, cases[i].wait, "\"%s\" gave %lld", cases[i].value, (long long)wait);
    }
}
