#include "task/delivery/unescape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"

/* Each reader takes text that ends in a NUL. If that begins with its kind of escape, it adds what the escape
 * stands for, which is shorter, and returns the escape's size. Else it returns 0. */

static size_t read_byte(struct buffer *out, const char *text, const char *prefix)
{
    const char *digits = string_after(text, prefix);
    int byte = digits ? hex_byte(digits) : -1;

    if (byte < 0)
        return 0;
    buffer_add_char(out, (char)byte);
    return strlen(prefix) + 2;
}

/* The number in a \uXXXX, or -1. */
static int code_unit(const char *text)
{
    int high = string_after(text, "\\u") ? hex_byte(text + 2) : -1;
    int low = high >= 0 ? hex_byte(text + 4) : -1;

    return low >= 0 ? high << 8 | low : -1;
}

static size_t read_backslash(struct buffer *out, const char *text)
{
    int first = code_unit(text);
    int second = first >> 10 == 0xD800 >> 10 ? code_unit(text + 6) : -1;

    if (second >> 10 == 0xDC00 >> 10) {
        utf8_encode(out, (uint32_t)(0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF)));
        return 12;
    }
    if (first >= 0) {
        utf8_encode(out, (uint32_t)first);
        return 6;
    }
    if (!ispunct((unsigned char)text[1]))
        return read_byte(out, text, "\\x");
    buffer_add_char(out, text[1]);
    return 2;
}

static size_t read_entity(struct buffer *out, const char *text)
{
    /* Each is the character and then its name. */
    static const char *const named[] = { "&&amp;", "<&lt;",     ">&gt;",   "\"&quot;", "'&apos;",
                                         "/&sol;", "=&equals;", "+&plus;", ":&colon;", "_&lowbar;" };

    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (string_after(text, named[i] + 1) != NULL) {
            buffer_add_char(out, named[i][0]);
            return strlen(named[i] + 1);
        }
    }
    if (text[1] != '#')
        return 0;

    bool hex = text[2] == 'x';
    char *end = NULL;
    unsigned long code = strtoul(text + 2 + hex, &end, hex ? 16 : 10);

    if (*end != ';' || code == 0 || code > 0x10FFFF)
        return 0;
    utf8_encode(out, (uint32_t)code);
    return (size_t)(end + 1 - text);
}

static size_t read_escape(struct buffer *out, const char *text)
{
    switch (*text) {
    case '%':
        return read_byte(out, text, "%");
    case '\\':
        return read_backslash(out, text);
    case '&':
        return read_entity(out, text);
    default:
        return 0;
    }
}

static void fold(struct buffer *text)
{
    for (size_t i = 0; i < text->size; i++)
        text->bytes[i] = text->bytes[i] == '+' ? ' ' : (char)tolower((unsigned char)text->bytes[i]);
}

struct unescaped unescaped_from(struct span original)
{
    struct unescaped unescaped = { .origins = memory_new(original.size + 1, sizeof(size_t)) };

    buffer_add_span(&unescaped.text, original);
    fold(&unescaped.text);
    for (size_t i = 0; i <= original.size; i++)
        unescaped.origins[i] = i;
    return unescaped;
}

void unescaped_free(struct unescaped *unescaped)
{
    buffer_free(&unescaped->text);
    free(unescaped->origins);
}

bool unescape_once(struct unescaped *unescaped)
{
    struct buffer old = unescaped->text, *text = &unescaped->text;

    *text = (struct buffer){ 0 };
    for (size_t at = 0; at < old.size;) {
        size_t from = text->size, origin = unescaped->origins[at];
        size_t size = read_escape(text, old.bytes + at);

        if (size == 0)
            buffer_add_char(text, old.bytes[at++]);
        at += size;
        while (from < text->size)
            unescaped->origins[from++] = origin;
    }
    unescaped->origins[text->size] = unescaped->origins[old.size];
    fold(text);

    bool changed = text->size < old.size;
    buffer_free(&old);
    return changed;
}
