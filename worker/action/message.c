#include "action/message.h"

#include <string.h>
#include <strings.h>

#include "action/signature.h"
#include "base/percent.h"
#include "base/version.h"
#include "task/delivery/body.h"
#include "task/delivery/filling.h"
#include "task/traceparent.h"

#define JSON_TYPE "application/json"
#define USER_AGENT "taskwell/" TASKWELL_VERSION

static struct buffer *begin_header(struct message *message, const char *name)
{
    buffer_add_string(&message->head, name);
    buffer_add(&message->head, ": ", 2);
    return &message->head;
}

static void end_header(struct message *message)
{
    buffer_add(&message->head, "", 1);
}

static void add_header(struct message *message, const char *name, const char *value)
{
    buffer_add(begin_header(message, name), value, strlen(value) + 1);
}

static void add_unless_set(struct message *message, const struct supplier *supplier, const char *name,
                           const char *value)
{
    if (value != NULL && !supplier_sets_header(supplier, name))
        add_header(message, name, value);
}

static void set_body(struct message *message, const char *method, const char *type, struct span body)
{
    message->method = method;
    message->body = body;
    add_header(message, "Content-Type", type);
    buffer_add(&message->head, "Expect:", sizeof "Expect:"); /* Else libcurl holds a large body back. */
}

/* libcurl could write the header too, but might then repeat a request to negotiate. */
static void add_login(struct message *message, const struct supplier *supplier, const char *token)
{
    struct buffer *value = begin_header(message, "Authorization");

    buffer_add_string(value, token != NULL ? "Bearer " : "Basic ");
    if (token != NULL)
        buffer_add_string(value, token);
    else
        supplier_add_login(value, supplier);
    end_header(message);
    message->bears_login = true;
}

static size_t origin_size(const char *url)
{
    size_t scheme = strcspn(url, "/") + 2;

    return scheme + strcspn(url + scheme, "/?");
}

/* A precheck may go to the user's own service, which is not to get the supplier's login. */
static bool goes_to_supplier(const struct action *call)
{
    const char *url = call->supplier->url, *precheck = call->supplier->precheck_url;

    return call->call != CALL_PRECHECK ||
           (origin_size(url) == origin_size(precheck) && strncasecmp(url, precheck, origin_size(url)) == 0);
}

static void add_own_headers(struct message *message, const struct action *call)
{
    for (size_t i = 0; i < call->supplier->header_count; i++) {
        const struct header *header = &call->supplier->headers[i];
        struct buffer *value = begin_header(message, header->name);

        if (header->secret != NULL)
            percent_encode(value, secret_value(header->secret), fits_header);
        else
            fill_template(value, header->text, call, FOR_HEADER);
        end_header(message);
    }
}

static void add_webhook_headers(struct message *message, const struct action *call, int64_t seconds)
{
    const struct secrets *secrets = &call->supplier->signing;
    struct span body = message->body.at != NULL ? message->body : span_of("");

    add_header(message, "webhook-id", call->key);
    buffer_add_integer(begin_header(message, "webhook-timestamp"), seconds);
    end_header(message);
    if (secrets->count == 0)
        return;

    buffer_add_string(&message->head, "webhook-signature:");
    for (size_t i = 0; i < secrets->count; i++)
        signature_add(&message->head, secret_value(secrets->items[i]), call->key, seconds, body);
    end_header(message);
}

struct message message_for_call(const struct action *call, const struct message_parts *parts)
{
    const struct supplier *supplier = call->supplier;
    bool is_send = call->call == CALL_SEND, is_webhook = supplier->contract == CONTRACT_WEBHOOK;
    bool posts_query = !is_send && call->call != CALL_PRECHECK && supplier->query_method == QUERY_BY_POST;
    struct message message = { .method = "GET", .is_webhook = is_send && is_webhook };

    fill_template(&message.url, url_template_of(supplier, call->call), call, FOR_URL);
    if (is_send) {
        set_body(&message, method_names[supplier->method], supplier->content_type,
                 body_of(supplier, parts->payload, call->key, &message.scratch));
    } else if (posts_query) {
        fill_template(&message.scratch, supplier->query_body, call, FOR_JSON_STRING);
        set_body(&message, "POST", JSON_TYPE, buffer_span(&message.scratch));
    }

    /* A supplier would store a POSTed query's answer under the key, and replay it to queries and sends. */
    if (supplier->key_header != NULL && !posts_query)
        add_header(&message, supplier->key_header, call->key);
    if ((supplier->basic_user != NULL || parts->token != NULL) && goes_to_supplier(call))
        add_login(&message, supplier, parts->token);
    add_own_headers(&message, call);
    add_unless_set(&message, supplier, "Accept", JSON_TYPE);
    add_unless_set(&message, supplier, "User-Agent", USER_AGENT);
    add_unless_set(&message, supplier, "traceparent", traceparent_checked(parts->traceparent));
    if (is_webhook || supplier->signing.count > 0)
        add_webhook_headers(&message, call, parts->now / SECOND);
    return message;
}

struct message message_for_token(const struct supplier *supplier)
{
    struct message message = { 0 };

    buffer_add_string(&message.url, supplier->oauth_token_url);
    form_add(&message.scratch, span_of("grant_type"), span_of("client_credentials"));
    if (supplier->oauth_scope != NULL)
        form_add(&message.scratch, span_of("scope"), span_of(supplier->oauth_scope));
    set_body(&message, "POST", FORM_TYPE, buffer_span(&message.scratch));
    add_login(&message, supplier, NULL);
    add_header(&message, "Accept", JSON_TYPE);
    add_header(&message, "User-Agent", USER_AGENT);
    return message;
}

void message_free(struct message *message)
{
    buffer_free(&message->url);
    buffer_free(&message->head);
    buffer_free(&message->scratch);
}
