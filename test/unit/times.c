#include <criterion/criterion.h>

#include "base/memory.h"
#include "base/times.h"

TestSuite(times, .timeout = 60);

Test(times, reads_durations_and_writes_them_in_the_largest_unit)
{
    static const struct {
        const char *text, *written;
        usec duration;
    } cases[] = {
        { "0", "0s", 0 },
        { "250ms", "250ms", 250 * MILLISECOND },
        { "10", "10s", 10 * SECOND },
        { "0.07", "70ms", 70 * MILLISECOND },
        { "1e-05", "0.010ms", 10 },
        { "1.5m", "90s", 90 * SECOND },
        { "120m", "2h", 2 * HOUR },
        { "7d", "7d", 7 * DAY },
        { "36525d", "36525d", 36525 * DAY },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = { 0 };
        usec duration = -1;

        cr_expect(duration_parse(span_of(cases[i].text), &duration), "%s", cases[i].text);
        cr_expect_eq(duration, cases[i].duration, "%s", cases[i].text);
        duration_write(&out, duration);
        cr_expect_str_eq(out.bytes, cases[i].written);
        buffer_free(&out);
    }
}

Test(times, refuses_other_durations)
{
    static const char *const bad[] = { NULL,  "",     "s",    "-1s", "+1", "1x",    "1M",
                                       "1ss", "1,5s", "0x10", "inf", "1e", "1e999", "36526d" };
    usec duration = 0;

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(duration_parse(span_of(bad[i]), &duration), "case %zu", i);
    cr_expect_not(duration_parse((struct span){ "1\0s", 3 }, &duration));
}

Test(times, reads_moments_and_writes_them_in_utc)
{
    static const char *const cases[][2] = {
        { "2030-01-31T09:00:00Z", "2030-01-31T09:00:00.000000Z" },
        { "2028-02-29t23:30:00.5-01:00", "2028-03-01T00:30:00.500000Z" },
        { "2030-01-01T00:00:00+0000", "2030-01-01T00:00:00.000000Z" },
        { "2030-01-01T00:00:00-0330", "2030-01-01T03:30:00.000000Z" },
        { "2030-01-01 00:00:00+02", "2029-12-31T22:00:00.000000Z" },
        { "2030-01-01 00:00:00.123456789+05:45", "2029-12-31T18:15:00.123456Z" },
        { "2016-12-31T23:59:60z", "2017-01-01T00:00:00.000000Z" },
        { "1969-12-31T23:59:59.25Z", "1969-12-31T23:59:59.250000Z" },
        { "0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000000Z" },
        { "9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z" },
    };
    usec moment = 0;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = { 0 };

        cr_expect(moment_parse(span_of(cases[i][0]), &moment), "%s", cases[i][0]);
        moment_write(&out, moment);
        cr_expect_str_eq(out.bytes, cases[i][1]);
        buffer_free(&out);
    }
    cr_expect(moment_parse(span_of("2001-09-09T01:46:40Z"), &moment) && moment == 1000000000 * SECOND);
}

Test(times, refuses_moments_that_are_vague_or_do_not_exist)
{
    static const char *const bad[] = {
        "2030-01-31",
        "2030-01-31T09:00:00",
        "2030-01-31T09:00:00.123",
        "2030-01-31T09:00Z",
        "2030-02-29T00:00:00Z",
        "2100-02-29T00:00:00Z",
        "2030-13-01T00:00:00Z",
        "2030-00-01T00:00:00Z",
        "2030-01-00T00:00:00Z",
        "2030-01-01T24:00:00Z",
        "2030-01-01T00:60:00Z",
        "2030-01-01T00:00:61Z",
        "2030-01-01T00:00:00.Z",
        "2030-01-01T00:00:00+24:00",
        "2030-01-01T00:00:00Z ",
        "0000-01-01T00:00:00Z",
        "9999-12-31T23:59:59-01:00",
    };
    usec moment = 0;

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(moment_parse(span_of(bad[i]), &moment), "%s", bad[i]);
}
