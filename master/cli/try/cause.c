#include "master/cli/try/cause.h"

#include <stdlib.h>

static const char *url_setting(const struct roundtrip *roundtrip)
{
    return roundtrip->call == CALL_SEND ? "url" : "query_url";
}

static char *cause_of_ending(const struct roundtrip *roundtrip)
{
    const char *url = url_setting(roundtrip), *proxy = roundtrip->supplier->proxy != NULL ? " and proxy" : "";
    enum ending ending = roundtrip->seen.ending;

    if (ending == ENDING_DNS_FAILED)
        return string_format("The host's name did not resolve. Check %s%s.", url, proxy);
    if (ending == ENDING_TLS_FAILED)
        return string_format("The TLS handshake failed. Check %s, ca_file and client_cert.", url);
    if (!roundtrip->seen.sent)
        return string_format("No connection could be made. Check %s%s, or raise connect_timeout.", url,
                             proxy);
    if (ending == ENDING_TIMED_OUT)
        return string_copy("No whole reply came in time. Raise read_timeout.");
    if (ending == ENDING_TOO_LARGE)
        return string_format("The reply is larger than 1 MiB, or compressed twice. Check %s.", url);
    return string_format("The reply broke off or cannot be read. Check %s, and client_cert if one is needed.",
                         url);
}

static char *cause_of_status(const struct roundtrip *roundtrip)
{
    const struct supplier *supplier = roundtrip->supplier;
    bool is_send = roundtrip->call == CALL_SEND;
    int status = roundtrip->seen.status;

    if (status < 400)
        return string_format("The status is %d, and redirects are not followed. Put the final address in %s.",
                             status, url_setting(roundtrip));
    if (status == 401 || status == 403)
        return string_format("The status %d refuses the login. Check %s.", status,
                             supplier->oauth_token_url != NULL ? "oauth_scope and oauth_token_url"
                             : supplier->basic_user != NULL    ? "basic_user and basic_password"
                             : supplier->signing.count > 0
                                 ? "secret"
                                 : "header.Authorization, or the header that it wants");
    if (status == 404 || status == 405)
        return string_format("The status is %d. Check %s.", status,
                             is_send ? "url and method" : "query_url and query_method");
    if (status == 429)
        return string_copy("The status 429 says that calls come too fast. Set or lower rate.");
    if (status >= 500)
        return string_format("The status %d says that the supplier is failing. No setting mends that.",
                             status);
    if (!is_send)
        return string_format("The status is %d. Check query_url and query_body.", status);
    if (supplier->contract == CONTRACT_WEBHOOK || roundtrip->reading.finding == FINDING_NO_EFFECT)
        return string_format("The status is %d. Check the payload and content_type.", status);
    return string_format(
        "The status is %d. Check the payload and content_type. If %d promises that nothing was "
        "done and never will be, add it to reject_statuses.",
        status, status);
}

static void add_pointer_step(struct buffer *pointer, struct span quoted_name)
{
    struct buffer name = { 0 };

    json_decode(&name, quoted_name);
    for (size_t i = 0; i < name.size; i++)
        if (name.bytes[i] == '~' || name.bytes[i] == '/')
            buffer_add_string(pointer, name.bytes[i] == '~' ? "~0" : "~1");
        else
            buffer_add_char(pointer, name.bytes[i]);
    buffer_free(&name);
}

/* The value lies within the root. */
static void add_pointer_to(struct buffer *pointer, const struct json *root, const struct json *value)
{
    while (root != value) {
        const struct json *child = json_first(root);
        int64_t index = 0;

        for (; child + child->extent <= value; index++)
            child += child->extent;
        buffer_add_char(pointer, '/');
        if (root->type == JSON_ARRAY)
            buffer_add_integer(pointer, index);
        else
            add_pointer_step(pointer, child->name);
        root = child;
    }
}

/* Where the reply first has that text, to free; else NULL. */
static char *place_of(const struct roundtrip *roundtrip, const char *wanted)
{
    const struct json *root = roundtrip->shown.root;
    char *place = NULL;

    for (const struct json *value = root + 1; place == NULL && value < root + root->extent; value++) {
        char *text = shown_text(value);
        struct buffer pointer = { 0 };

        if (span_is(span_of(text), wanted)) {
            add_pointer_to(&pointer, root, value);
            place = roundtrip_quote(roundtrip, buffer_span(&pointer));
        }
        buffer_free(&pointer);
        free(text);
    }
    return place;
}

static const char *way_without_echo(const struct roundtrip *roundtrip)
{
    return roundtrip->call == CALL_SEND
               ? "If the status alone promises the order, add it to confirm_statuses."
               : "Check query_url and query_body.";
}

static char *cause_of_mismatch(const struct roundtrip *roundtrip)
{
    const struct shown *shown = &roundtrip->shown;
    const char *order_at = roundtrip_order_setting(roundtrip);
    bool by_key = roundtrip->supplier->order_id_at == NULL;
    const char *setting = by_key ? "key_at" : "order_id_at", *name = by_key ? "key" : "order id";

    if (shown_has_other_key(shown, roundtrip->key))
        return string_copy("key_at finds a key that is not ours, so this counts as another order. Use a new "
                           "order id, or leave key_at empty if that value is not our key.");

    char *place = place_of(roundtrip, by_key ? roundtrip->key : roundtrip->task->draft.order_id);
    struct buffer cause = { 0 };

    if (shown->order == NULL)
        buffer_printf(&cause, "%s finds nothing. ", order_at);
    else
        buffer_printf(&cause, "%s does not find the %s. ", setting, name);
    if (place != NULL)
        buffer_printf(&cause, "The reply has the %s at %s, which %s and %s together must spell.", name, place,
                      order_at, setting);
    else
        buffer_printf(&cause, "The reply has the %s nowhere%s. %s", name,
                      roundtrip->call == CALL_SEND && !by_key ? ", so check that the payload carries it" : "",
                      way_without_echo(roundtrip));
    free(place);
    return buffer_take(&cause);
}

static char *cause_of_unfinished(const struct roundtrip *roundtrip)
{
    const struct supplier *supplier = roundtrip->supplier;
    const struct shown *shown = &roundtrip->shown;
    char *value = shown_text(shown->status);
    struct buffer cause = { 0 };
    int status = roundtrip->seen.status;

    if (status != 200 && status != 201) {
        buffer_printf(&cause, " The status is %d, and only 200 and 201 confirm. %s", status,
                      way_without_echo(roundtrip));
    } else if (supplier->status_at != NULL && value == NULL) {
        buffer_add_string(&cause,
                          " status_at finds no status. Correct it, or leave it empty if there is none.");
    } else if (supplier->status_at != NULL && !status_is_among(&supplier->confirmed_values, value)) {
        char *words = roundtrip_quote(roundtrip, span_of(value));

        buffer_printf(&cause, " If \"%s\" means that the order is placed, add it to confirmed_values.",
                      words);
        free(words);
    }
    if ((status == 200 || status == 201) && supplier->reference_at != NULL &&
        roundtrip->reading.reference == NULL)
        buffer_add_string(
            &cause, " reference_at finds no reference. Correct it, or leave it empty if there is none.");

    char *text = span_copy(span_trim(buffer_span(&cause)));
    buffer_free(&cause);
    free(value);
    return text;
}

char *cause_of(const struct roundtrip *roundtrip)
{
    const struct observation *seen = &roundtrip->seen;

    if (roundtrip->began == 0)
        return string_format("No access token could be fetched (%s). Check oauth_token_url, oauth_client_id, "
                             "oauth_client_secret and oauth_scope.",
                             roundtrip->token_failure ? roundtrip->token_failure : "it ran out at once");
    if (seen->ending != ENDING_COMPLETE)
        return cause_of_ending(roundtrip);
    if (roundtrip->reading.finding == FINDING_IN_PROGRESS)
        return cause_of_unfinished(roundtrip);
    if (!status_is_success(seen->status))
        return cause_of_status(roundtrip);
    if (roundtrip->shown.root == NULL)
        return string_format("The reply is not JSON. %s", way_without_echo(roundtrip));
    return cause_of_mismatch(roundtrip);
}
