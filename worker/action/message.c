#include "action/message.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>

#include "action/signature.h"
#include "base/memory.h"
#include "base/percent.h"
#include "base/version.h"
#include "task/delivery/digest.h"

static bool fits_header(unsigned char byte)
{
    return byte >= ' ' && byte != 0x7F;
}

static void expand(struct buffer *out, const char *template, const struct call_request *request,
                   fits_fn *fits)
{
    const struct {
        const char *name, *value;
    } holes[] = {
        { "{key}", request->action->key },
        { "{order_id}", request->order_id },
        { "{reference}", request->action->reference },
        { "{", "{" },
    };

    for (const char *hole; (hole = strchr(template, '{')) != NULL;) {
        size_t i = 0;

        while (string_after(hole, holes[i].name) == NULL)
            i++;
        buffer_add(out, template, (size_t)(hole - template));
        percent_encode(out, holes[i].value ? holes[i].value : "", fits);
        template = hole + strlen(holes[i].name);
    }
    buffer_add_string(out, template);
}

static void begin_header(struct buffer *line, const char *name)
{
    buffer_truncate(line, 0);
    buffer_add_string(line, name);
    buffer_add_string(line, ": ");
}

static void add_header(struct message *message, const char *line)
{
    message->headers = memory_require(curl_slist_append(message->headers, line));
}

static void add_named_header(struct message *message, struct buffer *line, const char *name,
                             const char *value)
{
    begin_header(line, name);
    buffer_add_string(line, value);
    add_header(message, line->bytes);
}

static void add_webhook_headers(struct message *message, struct buffer *line, const struct action *action,
                                int64_t seconds)
{
    const struct secrets *secrets = &action->supplier->signing;

    add_named_header(message, line, "webhook-id", action->key);
    begin_header(line, "webhook-timestamp");
    buffer_add_integer(line, seconds);
    add_header(message, line->bytes);
    if (secrets->count == 0)
        return;

    buffer_truncate(line, 0);
    buffer_add_string(line, "webhook-signature:");
    for (size_t i = 0; i < secrets->count; i++)
        signature_add(line, secret_value(secrets->items[i]), action->key, seconds, message->body);
    add_header(message, line->bytes);
}

static bool sets_header(const struct supplier *supplier, const char *name)
{
    for (size_t i = 0; i < supplier->header_count; i++)
        if (strcasecmp(supplier->headers[i].name, name) == 0)
            return true;
    return false;
}

static const char *url_template(const struct action *action)
{
    if (action->call == CALL_SEND)
        return action->supplier->url;
    return action->call == CALL_PRECHECK ? action->supplier->precheck_url : action->supplier->query_url;
}

void message_compose(struct message *message, const struct call_request *request, usec now)
{
    const struct action *action = request->action;
    const struct supplier *supplier = action->supplier;
    struct buffer line = { 0 };

    *message = (struct message){ .body = span_of("") };
    expand(&message->url, url_template(action), request, fits_url);
    if (action->call == CALL_SEND) {
        message->body = request_body(supplier, request->payload, &message->decoded);
        add_named_header(message, &line, "Content-Type", supplier->content_type);
        add_header(message, "Expect:"); /* Else libcurl holds a large body back for a second. */
    }
    add_named_header(message, &line, "Idempotency-Key", action->key);

    for (size_t i = 0; i < supplier->header_count; i++) {
        const struct header *header = &supplier->headers[i];

        begin_header(&line, header->name);
        if (header->secret != NULL)
            percent_encode(&line, secret_value(header->secret), fits_header);
        else
            expand(&line, header->text, request, fits_header);
        add_header(message, line.bytes); /* libcurl leaves out a header without a value. */
    }
    if (!sets_header(supplier, "Accept"))
        add_header(message, "Accept: application/json");
    if (!sets_header(supplier, "User-Agent"))
        add_header(message, "User-Agent: taskwell/" TASKWELL_VERSION);
    if (supplier->contract == CONTRACT_WEBHOOK || supplier->signing.count > 0)
        add_webhook_headers(message, &line, action, now / SECOND);
    buffer_free(&line);
}

void message_free(struct message *message)
{
    buffer_free(&message->url);
    buffer_free(&message->decoded);
    curl_slist_free_all(message->headers);
    message->headers = NULL;
}
