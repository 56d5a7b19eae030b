#include "base/json.h"

#include <string.h>

#include "base/json_check.h"
#include "base/times.h"
#include "base/utf8.h"

static void add_escape(struct buffer *out, char byte)
{
    static const char bytes[] = "\"\\\n\r\t";
    static const char letters[] = "\"\\nrt";
    const char *named = memchr(bytes, byte, sizeof bytes - 1);

    if (named != NULL) {
        buffer_add(out, (char[]){ '\\', letters[named - bytes] }, 2);
    } else {
        buffer_add_string(out, "\\u00");
        buffer_add_hex(out, &byte, 1);
    }
}

/* How many of the first bytes can stand in a string as they are. */
static size_t literal_run(struct span text)
{
    size_t run = 0;
    uint32_t character = 0;

    for (;;) {
        run += json_plain_run(span_after(text, run));
        size_t size = utf8_decode(span_after(text, run), &character);
        if (size < 2)
            return run;
        run += size;
    }
}

void json_add_string(struct buffer *out, struct span text)
{
    buffer_add_char(out, '"');
    while (text.size > 0) {
        size_t run = literal_run(text);

        buffer_add(out, text.at, run);
        if (run == text.size)
            break;
        if ((unsigned char)text.at[run] < 0x80)
            add_escape(out, text.at[run]);
        else
            buffer_add_string(out, UTF8_REPLACEMENT);
        text = span_after(text, run + 1);
    }
    buffer_add_char(out, '"');
}

void json_add_name(struct buffer *out, const char *name)
{
    bool first = out->size == 0 || out->bytes[out->size - 1] == '{';

    buffer_add_string(out, first ? "\"" : ",\"");
    buffer_add_string(out, name);
    buffer_add(out, "\":", 2);
}

void json_put_text(struct buffer *out, const char *name, const char *text)
{
    if (text == NULL)
        return;
    json_add_name(out, name);
    json_add_string(out, span_of(text));
}

void json_put_integer(struct buffer *out, const char *name, int64_t number)
{
    json_add_name(out, name);
    buffer_add_integer(out, number);
}

void json_put_bool(struct buffer *out, const char *name, bool value)
{
    json_add_name(out, name);
    buffer_add_string(out, value ? "true" : "false");
}

void json_put_moment(struct buffer *out, const char *name, int64_t moment)
{
    if (moment == 0)
        return;
    json_add_name(out, name);
    buffer_add_char(out, '"');
    moment_write(out, moment);
    buffer_add_char(out, '"');
}

void json_open_element(struct buffer *out)
{
    buffer_add_string(out, out->bytes[out->size - 1] == '[' ? "{" : ",{");
}
