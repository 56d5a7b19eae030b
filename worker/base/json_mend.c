#include "base/json_mend.h"

#include "base/json_check.h"
#include "base/utf8.h"

/* The size of the good text that the inside of a string begins with, or 0. */
static size_t good_size(struct span inside)
{
    uint32_t character = 0;
    size_t plain = json_plain_run(inside);

    if (plain > 0 || (unsigned char)inside.at[0] < ' ')
        return plain;
    return (inside.at[0] == '\\' ? json_unescape : utf8_decode)(inside, &character);
}

void json_mend(struct buffer *out, struct span text)
{
    for (bool in_string = false; text.size > 0;) {
        bool is_quote = text.at[0] == '"';
        size_t size = in_string && !is_quote ? good_size(text) : 1;

        buffer_add_span(out, size > 0 ? (struct span){ text.at, size } : span_of("\\u0000"));
        text = span_after(text, size > 0 ? size : 1);
        in_string ^= is_quote;
    }
}
