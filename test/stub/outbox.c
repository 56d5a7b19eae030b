#include "test/stub/outbox.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"

STAILQ_HEAD(exchanges, exchange);

struct outbox {
    struct ledger *ledger;
    struct event *turn_end;
    struct exchanges ready, held;
    size_t held_count;
};

const char *method_name(struct evhttp_request *request)
{
    return evhttp_request_get_command(request) == EVHTTP_REQ_POST ? "POST" : "GET";
}

const char *header_value(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

struct span body_of(struct evhttp_request *request)
{
    struct evbuffer *body = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(body);

    return (struct span){ size > 0 ? (const char *)evbuffer_pullup(body, -1) : "", size };
}

static void send_reply(struct exchange *exchange)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange->request);
    struct span body = exchange->fault.body ? span_of(exchange->fault.body) : buffer_span(&exchange->reply);
    bool is_json = body.size > 0 && *body.at == '{';

    evhttp_add_header(headers, "Content-Type", is_json ? "application/json" : "text/plain");
    evhttp_add_header(headers, "Content-Length", LOG_NUMBER(body.size));
    if (exchange->fault.retry_after > 0)
        evhttp_add_header(headers, "Retry-After", LOG_NUMBER(exchange->fault.retry_after));
    if (exchange->fault.manner == TRUNCATE_REPLY) {
        evhttp_add_header(headers, "Connection", "close");
        body.size /= 2;
    }
    evbuffer_add(evhttp_request_get_output_buffer(exchange->request), body.at, body.size);
    evhttp_send_reply(exchange->request, exchange->status, NULL, NULL);
}

static void conclude(struct exchange *exchange)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(exchange->request);
    bool drops = exchange->fault.manner == DROP_REPLY && connection != NULL;

    log_info("STUB_REQUEST", "method", method_name(exchange->request), "path", exchange->path, "key",
             header_value(exchange->request, "Idempotency-Key"), "status",
             drops ? NULL : LOG_NUMBER(exchange->status), "fault",
             exchange->fault.mode ? exchange->fault.mode : "none", "commit",
             exchange->committed ? "yes" : "no", "duration_ms",
             LOG_NUMBER((clock_monotonic() - exchange->began) / MILLISECOND));
    if (drops)
        evhttp_connection_free(connection);
    else
        send_reply(exchange);
    buffer_free(&exchange->reply);
    free(exchange);
}

static void on_turn_end(evutil_socket_t unused, short events, void *arg)
{
    struct outbox *outbox = arg;

    (void)unused, (void)events;
    ledger_sync(outbox->ledger);
    for (struct exchange *exchange; (exchange = STAILQ_FIRST(&outbox->ready)) != NULL;) {
        STAILQ_REMOVE_HEAD(&outbox->ready, link);
        conclude(exchange);
    }
    log_flush();
}

struct outbox *outbox_new(struct event_base *loop, struct ledger *ledger)
{
    struct outbox *outbox = memory_new(1, sizeof *outbox);

    outbox->ledger = ledger;
    outbox->turn_end = memory_require(event_new(loop, -1, 0, on_turn_end, outbox));
    STAILQ_INIT(&outbox->ready);
    STAILQ_INIT(&outbox->held);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    outbox_release(outbox);
    on_turn_end(-1, 0, outbox);
    event_free(outbox->turn_end);
    free(outbox);
}

void outbox_add(struct outbox *outbox, struct exchange *exchange)
{
    bool holds = exchange->fault.manner == HOLD_REPLY;
    struct exchanges *queue = holds ? &outbox->held : &outbox->ready;

    STAILQ_INSERT_TAIL(queue, exchange, link);
    outbox->held_count += holds;
    event_active(outbox->turn_end, 0, 0);
}

size_t outbox_held(const struct outbox *outbox)
{
    return outbox->held_count;
}

void outbox_release(struct outbox *outbox)
{
    STAILQ_CONCAT(&outbox->ready, &outbox->held);
    outbox->held_count = 0;
    event_active(outbox->turn_end, 0, 0);
}
