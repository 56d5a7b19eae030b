#include "master/cli/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/utf8.h"

#define WIPE_LINE "\r\033[K"

static usec progress_shown_at;

enum verdict report_worse(enum verdict one, enum verdict other)
{
    static const int gravity[] = { [VERDICT_DONE] = 0,    [VERDICT_FAILED] = 1,      [VERDICT_OPEN] = 2,
                                   [VERDICT_REFUSED] = 3, [VERDICT_UNAVAILABLE] = 4, [VERDICT_USAGE] = 5 };

    return gravity[one] > gravity[other] ? one : other;
}

static void print_line(const char *prefix, struct span text)
{
    struct buffer line = { 0 };

    report_progress_end();
    fflush(stdout);
    utf8_add_printable(&line, text);
    fprintf(stderr, "%s: %s\n", prefix, buffer_span(&line).at);
    buffer_free(&line);
}

PRINTF_LIKE(1, 0)
static void print_message(const char *format, va_list arguments)
{
    struct buffer text = { 0 };

    buffer_vprintf(&text, format, arguments);
    print_line("taskwell", buffer_span(&text));
    buffer_free(&text);
}

void report(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void report_hint(const char *hint)
{
    if (hint != NULL)
        print_line("hint", span_of(hint));
}

enum verdict report_problem(const struct problem *problem)
{
    report("%s", problem->detail);
    report_hint(problem->hint);
    return problem->status >= 500 ? VERDICT_UNAVAILABLE : VERDICT_REFUSED;
}

enum verdict report_usage(const char *hint, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    report_hint(hint);
    return VERDICT_USAGE;
}

void report_progress(int64_t count, const char *what)
{
    usec now = clock_monotonic();

    if (now - progress_shown_at < 100 * MILLISECOND || !isatty(STDERR_FILENO))
        return;
    progress_shown_at = now;
    fprintf(stderr, WIPE_LINE "%" PRId64 " %s...", count, what);
}

void report_progress_end(void)
{
    if (progress_shown_at != 0)
        fputs(WIPE_LINE, stderr);
    progress_shown_at = 0;
}

const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
