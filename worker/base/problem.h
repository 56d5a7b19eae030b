/* base/problem.h - why something was refused, in words for the user.
 *
 * The detail is a lower-case fragment that names the thing, its quoted value and the cause. The hint is a
 * sentence that gives the way out. Both may quote users' bytes, so whoever shows them escapes them. */
#pragma once

#include "base/text.h"

struct problem {
    int status;       /* HTTP status; 0 where no request is being answered */
    const char *code; /* stable, for programs; a literal */
    const char *hint; /* a literal, or NULL */
    char detail[512];
};

/* Both clear the hint and return false, so that a check can end with `return problem_set(...)`. */
bool problem_set(struct problem *problem, int status, const char *code, const char *format, ...)
    PRINTF_LIKE(4, 5);
bool problem_say(struct problem *problem, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds the hint. Returns false too. */
bool problem_hint(struct problem *problem, const char *hint);

/* How much of a user's text a detail quotes, for "%.*s". */
int quoted_size(struct span text);
