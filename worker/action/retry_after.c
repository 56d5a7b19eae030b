#include "action/retry_after.h"

#include <ctype.h>
#include <curl/curl.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/times.h"

static bool parse_date(const char *text, usec *moment)
{
    if (moment_parse(span_of(text), moment))
        return true;

    time_t seconds = curl_getdate(text, NULL);

    *moment = MIN(seconds, FOREVER / SECOND) * SECOND;
    return seconds >= 0;
}

/* The standard has only whole seconds. Servers also write "0.25", "1.0E3" and "30 seconds". */
static bool parse_seconds(const char *text, usec *wait)
{
    static const char *const units[] = { "", "s", "sec", "secs", "second", "seconds" };
    char *unit = NULL;
    double seconds = strtod(text, &unit);
    bool known = false;

    if (unit == text || !(seconds >= 0))
        return false;
    while (isblank((unsigned char)*unit))
        unit++;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        known |= strcasecmp(unit, units[i]) == 0;
    *wait = (usec)ceil(fmin(seconds * SECOND, DAY));
    return known;
}

static usec wait_of(struct span item, usec origin)
{
    char *text = span_copy(span_trim(item));
    usec wait = 0, moment = 0;

    if (!parse_seconds(text, &wait) && !duration_parse(span_of(text), &wait))
        wait = parse_date(text, &moment) ? moment - origin : 0;
    free(text);
    return MIN(MAX(wait, 0), DAY);
}

usec retry_after_parse(const char *value, const char *reply_date, usec now)
{
    usec origin = 0;

    if (reply_date == NULL || !parse_date(reply_date, &origin))
        origin = now;

    usec longest = wait_of(span_of(value), origin);

    /* Proxies join repeated headers with commas. That also cuts a date from its weekday, at no loss. */
    for (struct span rest = span_of(value); rest.at != NULL;) {
        usec wait = wait_of(span_cut(&rest, ','), origin);

        longest = MAX(wait, longest);
    }
    return longest;
}
