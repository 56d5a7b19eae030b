#include "test/stub/journal.h"

#include <ctype.h>
#include <event2/keyvalq_struct.h>

static void add_headers(struct buffer *out, const struct evkeyvalq *headers)
{
    const struct evkeyval *header;

    buffer_add_char(out, '{');
    TAILQ_FOREACH (header, headers, next) {
        if (header != TAILQ_FIRST(headers))
            buffer_add_char(out, ',');
        size_t name_at = out->size;

        json_add_string(out, span_of(header->key));
        for (char *c = out->bytes + name_at; *c != '\0'; c++)
            *c = (char)tolower((unsigned char)*c);
        buffer_add_char(out, ':');
        json_add_string(out, span_of(header->value));
    }
    buffer_add_char(out, '}');
}

void journal_add(struct journal *journal, const struct exchange *exchange)
{
    struct buffer *out = &journal->entries[journal->total++ % JOURNAL_ROOM];

    buffer_truncate(out, 0);
    buffer_add_char(out, '{');
    json_put_text(out, "method", method_name(exchange->request));
    json_put_text(out, "path", evhttp_request_get_uri(exchange->request));
    json_add_name(out, "headers");
    add_headers(out, evhttp_request_get_input_headers(exchange->request));
    json_add_name(out, "body");
    json_add_string(out, body_of(exchange->request));
    json_put_text(out, "fault", exchange->fault.mode);
    json_put_integer(out, "status", exchange->fault.manner == DROP_REPLY ? 0 : exchange->status);
    json_put_moment(out, "at", clock_wall());
    buffer_add_char(out, '}');
}

void journal_write(const struct journal *journal, struct buffer *out)
{
    size_t first = journal->total > JOURNAL_ROOM ? journal->total - JOURNAL_ROOM : 0;

    buffer_add_char(out, '[');
    for (size_t i = first; i < journal->total; i++) {
        if (i > first)
            buffer_add_char(out, ',');
        buffer_add_span(out, buffer_span(&journal->entries[i % JOURNAL_ROOM]));
    }
    buffer_add_char(out, ']');
}

void journal_free(struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_ROOM; i++)
        buffer_free(&journal->entries[i]);
}
