#include "master/cli/try/transcript.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "catalog/credential.h"
#include "master/cli/show.h"
#include "task/delivery/quote.h"

enum { LONGEST_VALUE = 100 };

/* Each line gets the mark, so that a supplier's words cannot pass for ours. */
static void show_body(const struct roundtrip *roundtrip, char mark, struct span body)
{
    if (body.size == 0)
        return;

    char *words = roundtrip_quote(roundtrip, body);

    show_line("  %c", mark);
    for (struct span rest = span_trim(span_of(words)); rest.at != NULL;) {
        struct span line = span_cut(&rest, '\n');

        line.size -= line.size > 0 && line.at[line.size - 1] == '\r';
        show_line("  %c %.*s", mark, (int)line.size, line.at);
    }
    if (body.size > QUOTE_MAX_SIZE)
        show_line("  (the beginning of %zu bytes)", body.size);
    free(words);
}

static void show_header(const struct roundtrip *roundtrip, const char *line)
{
    struct span value = span_of(line), name = span_cut(&value, ':');

    if (value.size == 0)
        return;

    /* A signature gives no secret away, but would let the request be replayed. */
    bool hidden = looks_like_credential(name) || span_is(name, "webhook-signature");
    char *words = hidden ? string_copy("[secret]") : roundtrip_quote(roundtrip, span_trim(value));

    show_line("  > %.*s: %s", (int)name.size, name.at, words);
    free(words);
}

void transcript_request(const struct roundtrip *roundtrip)
{
    const struct message *request = &roundtrip->request;
    char *url = roundtrip_quote(roundtrip, buffer_span(&request->url));

    show_line("  > %s %s", request->method, url);
    for (size_t at = 0; at < request->head.size; at += strlen(request->head.bytes + at) + 1)
        show_header(roundtrip, request->head.bytes + at);
    show_body(roundtrip, '>', request->body);
    free(url);
}

static void add_pointer(struct table *table, const struct roundtrip *roundtrip, const char *setting,
                        const char *pointer, const struct json *value)
{
    if (pointer == NULL)
        return;

    char *words = value != NULL ? roundtrip_quote(roundtrip, value->raw) : string_copy("nothing");
    struct buffer found = { 0 };

    buffer_printf(&found, "finds %s", words);
    if (found.size > LONGEST_VALUE) {
        utf8_truncate(&found, LONGEST_VALUE);
        buffer_add_string(&found, "...");
    }
    table_add(table, NULL);
    table_add(table, setting);
    table_add(table, pointer);
    table_add(table, found.bytes);
    buffer_free(&found);
    free(words);
}

static void show_pointers(const struct roundtrip *roundtrip)
{
    const struct supplier *supplier = roundtrip->supplier;
    const struct shown *shown = &roundtrip->shown;
    struct table table = { .columns = 4 };

    add_pointer(&table, roundtrip, roundtrip_order_setting(roundtrip), roundtrip_order_pointer(roundtrip),
                shown->order);
    add_pointer(&table, roundtrip, "order_id_at", supplier->order_id_at, shown->order_id);
    add_pointer(&table, roundtrip, "key_at", supplier->key_at, shown->key);
    add_pointer(&table, roundtrip, "reference_at", supplier->reference_at, shown->reference);
    add_pointer(&table, roundtrip, "status_at", supplier->status_at, shown->status);
    table_print(&table);
}

static void show_finding(const struct roundtrip *roundtrip)
{
    const struct reading *reading = &roundtrip->reading;

    if (reading->finding == FINDING_NO_EFFECT)
        show_line("  Counts as: no effect (%s)", reading->reason);
    else if (reading->finding == FINDING_UNCLEAR)
        show_line("  Counts as: %s (%s)", roundtrip->call == CALL_SEND ? "doubt" : "nothing learnt",
                  reading->reason);
    else
        show_line("  Counts as: %s", reading->finding == FINDING_CONFIRMED  ? "confirmed"
                                     : reading->finding == FINDING_REJECTED ? "rejected"
                                     : reading->finding == FINDING_ABSENT   ? "absent"
                                                                            : "accepted, not finished");
}

void transcript_reply(const struct roundtrip *roundtrip)
{
    const struct observation *seen = &roundtrip->seen;

    if (seen->status != 0)
        show_line("  < %d, after %" PRId64 " ms", seen->status,
                  (roundtrip->ended - roundtrip->began) / MILLISECOND);
    else
        show_line("  %s", seen->sent ? "No reply came." : "The request was not sent.");
    if (seen->location != NULL) {
        char *location = roundtrip_quote(roundtrip, span_of(seen->location));

        show_line("  < Location: %s", location);
        free(location);
    }
    show_body(roundtrip, '<', seen->output);
    if (roundtrip->supplier->contract == CONTRACT_ORDER && roundtrip->shown.root != NULL &&
        (status_is_success(seen->status) || roundtrip->reading.finding == FINDING_CONFIRMED))
        show_pointers(roundtrip);
    show_finding(roundtrip);
}
