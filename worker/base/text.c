#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { FIRST_ROOM = 256 };

struct span span_of(const char *string)
{
    return (struct span){ string, string ? strlen(string) : 0 };
}

bool span_is(struct span span, const char *string)
{
    return span.at != NULL && span.size == strlen(string) && memcmp(span.at, string, span.size) == 0;
}

struct span span_trim(struct span span)
{
    while (span.size > 0 && isspace((unsigned char)span.at[span.size - 1]))
        span.size--;
    while (span.size > 0 && isspace((unsigned char)span.at[0]))
        span = span_after(span, 1);
    return span;
}

struct span span_cut(struct span *rest, char mark)
{
    struct span before = *rest;
    const char *found = rest->size > 0 ? memchr(rest->at, mark, rest->size) : NULL;

    if (found == NULL) {
        *rest = (struct span){ 0 };
    } else {
        before.size = (size_t)(found - before.at);
        *rest = (struct span){ found + 1, rest->size - before.size - 1 };
    }
    return before;
}

const char *string_after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

int hex_byte(const char *digits)
{
    int byte = 0;

    for (int i = 0; i < 2; i++) {
        int digit = (unsigned char)digits[i];

        if (!isxdigit(digit))
            return -1;
        byte = 16 * byte + (isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return byte;
}

char *span_copy(struct span span)
{
    if (span.at == NULL)
        return NULL;
    char *copy = memory_require(malloc(span.size + 1));
    memcpy(copy, span.at, span.size);
    copy[span.size] = '\0';
    return copy;
}

char *string_copy(const char *string)
{
    return span_copy(span_of(string));
}

char *string_format(const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return buffer_take(&text);
}

/* Lengthens the buffer by `size` bytes, which the caller fills in. */
static char *extend(struct buffer *buffer, size_t size)
{
    size_t end = buffer->size + size;

    if (buffer->bytes == NULL || end >= buffer->room) {
        buffer->room = buffer->room ? 2 * buffer->room : FIRST_ROOM;
        if (end >= buffer->room)
            buffer->room = end + FIRST_ROOM;
        buffer->bytes = memory_resize(buffer->bytes, buffer->room, 1);
    }
    buffer->size = end;
    buffer->bytes[end] = '\0';
    return buffer->bytes + end - size;
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *place = extend(buffer, size);

    if (size > 0)
        memcpy(place, bytes, size);
}

void buffer_add_string(struct buffer *buffer, const char *string)
{
    buffer_add(buffer, string, strlen(string));
}

void buffer_add_span(struct buffer *buffer, struct span span)
{
    buffer_add(buffer, span.at, span.size);
}

void buffer_add_char(struct buffer *buffer, char character)
{
    *extend(buffer, 1) = character;
}

void buffer_add_integer(struct buffer *buffer, int64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

    do
        digits[--first] = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        digits[--first] = '-';
    buffer_add(buffer, digits + first, sizeof digits - first);
}

void buffer_add_hex(struct buffer *buffer, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *byte = bytes;
    char *place = extend(buffer, 2 * size);

    for (size_t i = 0; i < size; i++) {
        place[2 * i] = digits[byte[i] >> 4];
        place[2 * i + 1] = digits[byte[i] & 15];
    }
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char *text = NULL;
    int size = vasprintf(&text, format, arguments);

    buffer_add(buffer, memory_require(size < 0 ? NULL : text), (size_t)size);
    free(text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){ buffer->bytes ? buffer->bytes : "", buffer->size };
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->bytes[size] = '\0';
    }
}

char *buffer_take(struct buffer *buffer)
{
    char *bytes = extend(buffer, 0) - buffer->size;

    *buffer = (struct buffer){ 0 };
    return bytes;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){ 0 };
}

uint64_t string_hash(const char *string)
{
    uint64_t hash = 14695981039346656037U; /* FNV-1a */

    for (; *string != '\0'; string++)
        hash = (hash ^ (unsigned char)*string) * 1099511628211U;
    return hash;
}
