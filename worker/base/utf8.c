#include "base/utf8.h"

#include <string.h>

size_t utf8_decode(struct span bytes, uint32_t *character)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    const unsigned char *byte = (const unsigned char *)bytes.at;

    if (bytes.size == 0)
        return 0;
    if (byte[0] < 0x80) {
        *character = byte[0];
        return 1;
    }
    size_t size = byte[0] >= 0xF0 ? 4 : byte[0] >= 0xE0 ? 3 : 2;
    if (byte[0] < 0xC0 || byte[0] > 0xF7 || size > bytes.size)
        return 0;

    uint32_t code = byte[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((byte[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (byte[i] & 0x3FU);
    }
    if (code < least[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return 0;
    *character = code;
    return size;
}

void utf8_encode(struct buffer *out, uint32_t character)
{
    static const unsigned char lead[] = { [1] = 0, [2] = 0xC0, [3] = 0xE0, [4] = 0xF0 };
    size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    unsigned char bytes[4];

    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        bytes[i] = (unsigned char)(0x80 | (character & 0x3F));
    bytes[0] = (unsigned char)(lead[size] | character);
    buffer_add(out, bytes, size);
}

/* How many of the first bytes are well-formed characters that pass the test. */
static inline size_t run_of(struct span bytes, bool (*passes)(uint32_t))
{
    size_t run = 0;
    uint32_t character = 0;

    while (run < bytes.size) {
        size_t size = utf8_decode(span_after(bytes, run), &character);
        if (size == 0 || !passes(character))
            break;
        run += size;
    }
    return run;
}

static bool is_storable(uint32_t character)
{
    return character != 0;
}

/* Unicode's White_Space, and the zero-width spaces. */
static bool is_space(uint32_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xA0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200B) || c == 0x2028 || c == 0x2029 || c == 0x202F || c == 0x205F ||
           c == 0x3000 || c == 0xFEFF;
}

static bool is_no_control(uint32_t c)
{
    return c >= ' ' && (c < 0x7F || c > 0x9F);
}

/* Line separators and overrides of the writing direction could disguise the text around them. */
static bool is_printable(uint32_t c)
{
    return is_no_control(c) && (c < 0x2028 || c > 0x202E) && (c < 0x2066 || c > 0x2069);
}

bool utf8_is_text(struct span bytes)
{
    return run_of(bytes, is_storable) == bytes.size;
}

bool utf8_is_blank(struct span text)
{
    return run_of(text, is_space) == text.size;
}

bool utf8_is_printable(struct span bytes)
{
    return run_of(bytes, is_printable) == bytes.size;
}

bool utf8_has_control(struct span text)
{
    uint32_t character = 0;

    for (size_t i = 0; i < text.size; i++)
        if (utf8_decode(span_after(text, i), &character) > 0 && !is_no_control(character))
            return true;
    return false;
}

struct span utf8_without_bom(struct span bytes)
{
    return bytes.size >= 3 && memcmp(bytes.at, "\xEF\xBB\xBF", 3) == 0 ? span_after(bytes, 3) : bytes;
}

void utf8_truncate(struct buffer *text, size_t size)
{
    while (size < text->size && (text->bytes[size] & 0xC0) == 0x80)
        size--;
    buffer_truncate(text, size);
}

/* Copies the characters that pass the test, and hands each other byte to `replace`. */
static void add_filtered(struct buffer *out, struct span bytes, bool (*passes)(uint32_t),
                         void (*replace)(struct buffer *, char))
{
    for (;;) {
        size_t run = run_of(bytes, passes);

        buffer_add(out, bytes.at, run);
        if (run == bytes.size)
            return;
        replace(out, bytes.at[run]);
        bytes = span_after(bytes, run + 1);
    }
}

static void add_replacement(struct buffer *out, char byte)
{
    (void)byte;
    buffer_add_string(out, UTF8_REPLACEMENT);
}

static void add_escape(struct buffer *out, char byte)
{
    const char *named = byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : byte == '\t' ? "\\t" : NULL;

    buffer_add_string(out, named ? named : "\\x");
    if (named == NULL)
        buffer_add_hex(out, &byte, 1);
}

void utf8_add_repaired(struct buffer *out, struct span bytes)
{
    add_filtered(out, bytes, is_storable, add_replacement);
}

void utf8_add_printable(struct buffer *out, struct span bytes)
{
    add_filtered(out, bytes, is_printable, add_escape);
}
