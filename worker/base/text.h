/* base/text.h - borrowed bytes, and bytes that grow. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

/* Somebody else's bytes. Not NUL-terminated. `at` is NULL for an absent value. */
struct span {
    const char *at;
    size_t size;
};

/* NULL gives the absent span. */
struct span span_of(const char *string);
bool span_is(struct span span, const char *string);

/* What is left after the first `count` bytes, which must exist. */
static inline struct span span_after(struct span span, size_t count)
{
    return (struct span){ span.at + count, span.size - count };
}

/* Without the ASCII white space at both ends. */
struct span span_trim(struct span span);

/* Takes what comes before the first `mark`. What is left is absent if there was no mark. */
struct span span_cut(struct span *rest, char mark);

/* What follows the prefix, or NULL if the text does not begin with it. */
const char *string_after(const char *text, const char *prefix);

/* The byte that two hex digits stand for, or -1. The second is read only if the first is one. */
int hex_byte(const char *digits);

/* For hash tables: not secret, and the same in every process. */
uint64_t string_hash(const char *string);

/* Both return a string to free, or NULL for an absent value. */
char *span_copy(struct span span);
char *string_copy(const char *string);

char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* Starts out zeroed. Once anything was added, `bytes` is NUL-terminated. */
struct buffer {
    char *bytes;
    size_t size, room;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_string(struct buffer *buffer, const char *string);
void buffer_add_span(struct buffer *buffer, struct span span);
void buffer_add_char(struct buffer *buffer, char character);
void buffer_add_integer(struct buffer *buffer, int64_t number);
void buffer_add_hex(struct buffer *buffer, const void *bytes, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

struct span buffer_span(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t size);

/* Hands the bytes over as a string to free, never NULL, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
