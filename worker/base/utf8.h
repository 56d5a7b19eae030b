/* base/utf8.h - checks and repairs text. Pure. */
#pragma once

#include "base/text.h"

#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* The size of the well-formed character that the bytes begin with, or 0 if they begin with none. */
size_t utf8_decode(struct span bytes, uint32_t *character);
void utf8_encode(struct buffer *out, uint32_t character);

/* Well-formed UTF-8 without a NUL: what PostgreSQL can store as text. */
bool utf8_is_text(struct span bytes);

/* Empty, or nothing but Unicode spaces. */
bool utf8_is_blank(struct span text);

/* C0, DEL or C1. */
bool utf8_has_control(struct span text);

struct span utf8_without_bom(struct span bytes);

/* Shortens well-formed text to at most `size` bytes, without splitting a character. */
void utf8_truncate(struct buffer *text, size_t size);

/* Adds the bytes with U+FFFD for each that utf8_is_text() would refuse. */
void utf8_add_repaired(struct buffer *out, struct span bytes);

/* Whether utf8_add_printable() would add them as they are. */
bool utf8_is_printable(struct span bytes);

/* Adds the bytes for a terminal or a log: controls and malformed bytes become visible escapes. */
void utf8_add_printable(struct buffer *out, struct span bytes);
