/* api/uri.h - reads a request's path and its Prefer header. Pure. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

struct uri {
    struct span path, query; /* as they were sent */
};

struct uri uri_split(struct span text);

/* A pattern such as "/tasks/{id}/cancel" has at most one name in braces, which matches one segment. */
bool uri_matches(struct span path, const char *pattern, struct span *segment);

#define PREFER_MAX_WAIT MINUTE

/* RFC 7240. What cannot be understood asks for no wait. */
usec prefer_wait(struct span header);
