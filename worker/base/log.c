#include "base/log.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/log_sink.h"
#include "base/times.h"
#include "base/utf8.h"

enum { FLUSH_SIZE = 32 * 1024, BACKLOG_MAX = 256 * 1024, VALUE_MAX = 2048 };

static struct {
    struct buffer lines; /* not yet taken by the sink */
    int64_t dropped;
    bool gathering;
    bool blocked; /* the last flush left lines behind */
    struct buffer stamp;
    usec stamped_at;
} state;

/* A child must not write its parent's backlog a second time. */
static void forget_backlog(void)
{
    buffer_truncate(&state.lines, 0);
    state.dropped = 0;
}

bool log_open(const char *path, struct problem *problem)
{
    static bool watching_forks;

    if (!watching_forks)
        watching_forks = pthread_atfork(NULL, NULL, forget_backlog) == 0;
    return log_sink_open(path) ||
           problem_say(problem, "could not open log file \"%s\": %s", path ? path : "-", strerror(errno));
}

void log_reopen(void)
{
    log_flush();
    if (!log_sink_reopen())
        log_error("LOG_NOT_REOPENED", "error", strerror(errno));
}

static bool needs_quotes(struct span value)
{
    unsigned seen = 0;

    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.at[i];

        if (byte <= ' ' || byte == '"' || byte == '=' || byte == '\\' || byte == 0x7f)
            return true;
        seen |= byte;
    }
    return value.size == 0 || (seen >= 0x80 && !utf8_is_printable(value));
}

static void add_quoted(struct buffer *out, struct span value)
{
    size_t start = 0;

    buffer_add_char(out, '"');
    for (size_t i = 0; i < value.size; i++) {
        if (value.at[i] == '"' || value.at[i] == '\\') {
            utf8_add_printable(out, (struct span){ value.at + start, i - start });
            buffer_add(out, (char[]){ '\\', value.at[i] }, 2);
            start = i + 1;
        }
    }
    utf8_add_printable(out, (struct span){ value.at + start, value.size - start });
    buffer_add_char(out, '"');
}

static void add_pair(struct buffer *out, const char *key, const char *value, size_t value_max)
{
    struct span cut = { value, strnlen(value, value_max) };

    buffer_add_char(out, ' ');
    buffer_add_string(out, key);
    buffer_add_char(out, '=');
    if (needs_quotes(cut))
        add_quoted(out, cut);
    else
        buffer_add_span(out, cut);
}

static void begin_line(struct buffer *out, enum log_level level, const char *event)
{
    static const char *const levels[] = { [LOG_LEVEL_INFO] = " level=info event=",
                                          [LOG_LEVEL_WARN] = " level=warn event=",
                                          [LOG_LEVEL_ERROR] = " level=error event=" };
    usec now = clock_wall();

    if (now / MILLISECOND != state.stamped_at / MILLISECOND) {
        state.stamped_at = now;
        buffer_truncate(&state.stamp, 0);
        buffer_add_string(&state.stamp, "time=");
        moment_write(&state.stamp, now);
    }
    buffer_add_span(out, buffer_span(&state.stamp));
    buffer_add_string(out, levels[level]);
    buffer_add_string(out, event);
}

/* Values are cut shorter and shorter until the line is one that a pipe cannot tear. */
static void add_line(struct buffer *out, enum log_level level, const char *event, va_list pairs)
{
    size_t start = out->size;

    for (size_t value_max = VALUE_MAX; value_max > 0; value_max /= 2) {
        va_list rest;

        begin_line(out, level, event);
        va_copy(rest, pairs);
        for (const char *key; (key = va_arg(rest, const char *)) != NULL;) {
            const char *value = va_arg(rest, const char *);
            if (value != NULL)
                add_pair(out, key, value, value_max);
        }
        va_end(rest);
        buffer_add_char(out, '\n');
        if (out->size - start <= LOG_LINE_MAX)
            return;
        buffer_truncate(out, start);
    }
}

void log_event(enum log_level level, const char *event, ...)
{
    int callers_errno = errno;
    va_list pairs;

    if (state.lines.size < BACKLOG_MAX) {
        va_start(pairs, event);
        add_line(&state.lines, level, event, pairs);
        va_end(pairs);
    } else {
        state.dropped++;
    }
    if (!state.gathering || (state.lines.size >= FLUSH_SIZE && !state.blocked))
        log_flush();
    errno = callers_errno;
}

const char *log_digits(char digits[static 24], int64_t number)
{
    snprintf(digits, 24, "%" PRId64, number);
    return digits;
}

void log_gather(void)
{
    state.gathering = true;
}

static void write_backlog(void)
{
    struct buffer *lines = &state.lines;
    size_t taken = log_sink_write(buffer_span(lines));

    if (taken > 0) {
        memmove(lines->bytes, lines->bytes + taken, lines->size - taken);
        buffer_truncate(lines, lines->size - taken);
    }
    state.blocked = lines->size > 0;
}

void log_flush(void)
{
    if (state.lines.size == 0)
        return;
    write_backlog();
    if (state.dropped > 0 && !state.blocked) {
        begin_line(&state.lines, LOG_LEVEL_WARN, "LOG_DROPPED");
        add_pair(&state.lines, "lines", LOG_NUMBER(state.dropped), VALUE_MAX);
        buffer_add_char(&state.lines, '\n');
        state.dropped = 0;
        write_backlog();
    }
}
