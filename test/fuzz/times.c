/* Any bytes as a duration, as an RFC 3339 time, and as a number to write as a time. */
#include "test/fuzz/fuzz.h"

#include "base/times.h"

static void check_round_trip(usec value, void (*write)(struct buffer *, usec),
                             bool (*parse)(struct span, usec *))
{
    struct buffer written = { 0 };
    usec again = 0;

    write(&written, value);
    assert(parse(buffer_span(&written), &again) && again == value);
    buffer_free(&written);
}

/* A time in UTC is written with the digits it was read with, so no impossible date slips through. */
static void check_digits(struct span input, usec moment)
{
    struct buffer written = { 0 };

    moment_write(&written, moment);
    if (input.at[input.size - 1] == 'Z' && input.at[17] != '6')
        assert(memcmp(written.bytes, input.at, 10) == 0 && memcmp(written.bytes + 11, input.at + 11, 8) == 0);
    buffer_free(&written);
}

static void fuzz(struct span input)
{
    struct buffer written = { 0 };
    usec value = 0;

    if (duration_parse(input, &value)) {
        assert(value >= 0 && value <= 36525 * DAY);
        check_round_trip(value, duration_write, duration_parse);
    }
    if (moment_parse(input, &value)) {
        check_round_trip(value, moment_write, moment_parse);
        check_digits(input, value);
    }
    if (input.size == sizeof value) {
        memcpy(&value, input.at, sizeof value);
        moment_write(&written, value);
        assert(moment_parse(buffer_span(&written), &value));
        buffer_free(&written);
    }
}
