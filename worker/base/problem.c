#include "base/problem.h"

#include <stdio.h>

enum { MAX_QUOTED = 80 };

PRINTF_LIKE(4, 0)
static void fill(struct problem *problem, int status, const char *code, const char *format, va_list arguments)
{
    /* Built apart, since an argument may be the detail that is being replaced. */
    struct problem filled = { .status = status, .code = code };

    vsnprintf(filled.detail, sizeof filled.detail, format, arguments);
    *problem = filled;
}

bool problem_set(struct problem *problem, int status, const char *code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fill(problem, status, code, format, arguments);
    va_end(arguments);
    return false;
}

bool problem_say(struct problem *problem, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    fill(problem, 0, "error", format, arguments);
    va_end(arguments);
    return false;
}

bool problem_hint(struct problem *problem, const char *hint)
{
    problem->hint = hint;
    return false;
}

int quoted_size(struct span text)
{
    return text.size < MAX_QUOTED ? (int)text.size : MAX_QUOTED;
}
