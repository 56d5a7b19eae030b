#include "api/uri.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/times.h"

struct uri uri_split(struct span text)
{
    struct span path = span_cut(&text, '?');

    return (struct uri){ path, text };
}

bool uri_matches(struct span path, const char *pattern, struct span *segment)
{
    size_t at = 0;

    for (; *pattern != '\0'; pattern++) {
        if (*pattern != '{') {
            if (at == path.size || path.at[at++] != *pattern)
                return false;
            continue;
        }
        struct span rest = { path.at + at, path.size - at };
        *segment = span_cut(&rest, '/');
        if (segment->size == 0)
            return false;
        at += segment->size;
        pattern = strchr(pattern, '}');
    }
    return at == path.size;
}

static bool is_padding(char character)
{
    return character == ' ' || character == '\t' || character == '"';
}

static struct span trimmed(struct span text)
{
    while (text.size > 0 && is_padding(text.at[0]))
        text = span_after(text, 1);
    while (text.size > 0 && is_padding(text.at[text.size - 1]))
        text.size--;
    return text;
}

usec prefer_wait(struct span header)
{
    while (header.size > 0) {
        struct span preference = span_cut(&header, ',');
        struct span value = span_cut(&preference, ';');
        struct span name = trimmed(span_cut(&value, '='));
        usec wait;

        if (name.size == 4 && strncasecmp(name.at, "wait", 4) == 0 && value.size > 0 &&
            duration_parse(trimmed(value), &wait))
            return MIN(wait, PREFER_MAX_WAIT);
    }
    return 0;
}
