#include "base/times.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"

#define LONGEST_DURATION (36525 * DAY)
#define FIRST_MOMENT (-62135596800 * SECOND)    /* the start of the year 1 */
#define LAST_MOMENT (253402300800 * SECOND - 1) /* the end of the year 9999 */

static const struct unit {
    const char *name;
    usec length;
} units[] = { { "d", DAY }, { "h", HOUR }, { "m", MINUTE }, { "s", SECOND }, { "ms", MILLISECOND } };

static usec unit_length(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(name, units[i].name) == 0)
            return units[i].length;
    return *name == '\0' ? SECOND : 0;
}

bool duration_parse(struct span text, usec *duration)
{
    char copy[64] = { 0 };
    char *unit = NULL;

    if (text.size == 0 || text.size >= sizeof copy || !isdigit((unsigned char)text.at[0]))
        return false;
    memcpy(copy, text.at, text.size);
    if (strspn(copy, "0123456789.eE+-dhms") != text.size) /* strtod() also reads hexadecimal */
        return false;

    double count = strtod(copy, &unit);
    usec length = unit_length(unit);
    if (length == 0 || count * (double)length > (double)LONGEST_DURATION)
        return false;
    *duration = llround(count * (double)length);
    return true;
}

static void put_digits(char *place, int count, int64_t number)
{
    for (; count > 0; number /= 10)
        place[--count] = (char)('0' + number % 10);
}

void duration_write(struct buffer *out, usec duration)
{
    char fraction[] = ".000ms";

    if (duration <= 0 || duration >= FOREVER) {
        buffer_add_string(out, duration <= 0 ? "0s" : "forever");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (duration % units[i].length == 0) {
            buffer_add_integer(out, duration / units[i].length);
            buffer_add_string(out, units[i].name);
            return;
        }
    }
    put_digits(fraction + 1, 3, duration % MILLISECOND);
    buffer_add_integer(out, duration / MILLISECOND);
    buffer_add_string(out, fraction);
}

/* Whether the text begins with this shape, in which 0 stands for any digit. */
static bool has_shape(struct span text, const char *shape)
{
    for (size_t i = 0; shape[i] != '\0'; i++)
        if (i == text.size ||
            (shape[i] == '0' ? !isdigit((unsigned char)text.at[i]) : text.at[i] != shape[i]))
            return false;
    return true;
}

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + (at[1] - '0');
}

static bool read_day(struct span text, usec *start)
{
    if (!has_shape(text, "0000-00-00"))
        return false;

    int month = two_digits(text.at + 5) - 1;
    struct tm date = { .tm_year = two_digits(text.at) * 100 + two_digits(text.at + 2) - 1900,
                       .tm_mon = month,
                       .tm_mday = two_digits(text.at + 8) };
    *start = timegm(&date) * SECOND;
    return date.tm_mon == month; /* timegm() moves a day that does not exist into another month */
}

static bool read_hours_and_minutes(struct span text, usec *time)
{
    if (!has_shape(text, "00:00") || two_digits(text.at) > 23 || two_digits(text.at + 3) > 59)
        return false;
    *time = two_digits(text.at) * HOUR + two_digits(text.at + 3) * MINUTE;
    return true;
}

static bool read_offset(struct span text, usec *offset)
{
    *offset = 0;
    if (span_is(text, "Z") || span_is(text, "z"))
        return true;

    /* Beside RFC 3339's +01:00, strftime() writes +0100 and PostgreSQL +01. */
    char clock[] = "00:00";
    if ((text.size != 3 && text.size != 5 && (text.size != 6 || text.at[3] != ':')) ||
        (text.at[0] != '+' && text.at[0] != '-'))
        return false;
    memcpy(clock, text.at + 1, 2);
    if (text.size > 3)
        memcpy(clock + 3, text.at + text.size - 2, 2);
    if (!read_hours_and_minutes(span_of(clock), offset))
        return false;
    if (text.at[0] == '-')
        *offset = -*offset;
    return true;
}

bool moment_parse(struct span text, usec *moment)
{
    usec day = 0;
    usec time = 0;
    usec offset = 0;

    if (text.size < strlen("0000-00-00T00:00:00Z") || !read_day(text, &day) ||
        (text.at[10] != 'T' && text.at[10] != 't' && text.at[10] != ' ') ||
        !read_hours_and_minutes(span_after(text, 11), &time) || !has_shape(span_after(text, 16), ":00") ||
        two_digits(text.at + 17) > 60)
        return false;
    time += two_digits(text.at + 17) * SECOND;

    text = span_after(text, 19);
    if (has_shape(text, ".0")) {
        text = span_after(text, 1);
        for (usec place = SECOND / 10; has_shape(text, "0"); place /= 10, text = span_after(text, 1))
            time += (text.at[0] - '0') * place;
    }
    if (!read_offset(text, &offset) || day + time - offset < FIRST_MOMENT ||
        day + time - offset > LAST_MOMENT)
        return false;
    *moment = day + time - offset;
    return true;
}

void moment_write(struct buffer *out, usec moment)
{
    char text[] = "0000-00-00T00:00:00.000000Z";
    struct tm parts;

    moment = moment < FIRST_MOMENT ? FIRST_MOMENT : moment > LAST_MOMENT ? LAST_MOMENT : moment;
    usec fraction = (moment - FIRST_MOMENT) % SECOND;
    gmtime_r(&(time_t){ (moment - fraction) / SECOND }, &parts);

    put_digits(text, 4, parts.tm_year + 1900);
    put_digits(text + 5, 2, parts.tm_mon + 1);
    put_digits(text + 8, 2, parts.tm_mday);
    put_digits(text + 11, 2, parts.tm_hour);
    put_digits(text + 14, 2, parts.tm_min);
    put_digits(text + 17, 2, parts.tm_sec);
    put_digits(text + 20, 6, fraction);
    buffer_add(out, text, sizeof text - 1);
}
