#include "base/percent.h"

#include <ctype.h>

bool fits_url(unsigned char byte)
{
    return (byte < 0x80 && isalnum(byte)) || byte == '-' || byte == '.' || byte == '_' || byte == '~';
}

void percent_encode(struct buffer *out, const char *text, fits_fn *fits)
{
    static const char digits[] = "0123456789ABCDEF";

    for (const unsigned char *byte = (const unsigned char *)text; *byte != '\0'; byte++) {
        if (fits(*byte))
            buffer_add_char(out, (char)*byte);
        else
            buffer_add(out, (char[]){ '%', digits[*byte >> 4], digits[*byte & 15] }, 3);
    }
}

bool percent_decode(struct buffer *out, struct span text, bool plus_is_space)
{
    size_t end = out->size;

    buffer_add_span(out, text);
    for (size_t i = 0; i < text.size; i++) {
        int byte = plus_is_space && text.at[i] == '+' ? ' ' : (unsigned char)text.at[i];

        if (byte == '%') {
            if (text.size - i < 3 || (byte = hex_byte(text.at + i + 1)) < 0)
                return false;
            i += 2;
        }
        out->bytes[end++] = (char)byte;
    }
    buffer_truncate(out, end);
    return true;
}
