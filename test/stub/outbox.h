/* stub/outbox.h - replies wait here until the ledger is durable: one sync serves a whole turn of the loop. */
#pragma once

#include <event2/http.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "test/stub/faults.h"
#include "test/stub/ledger.h"

struct exchange {
    struct evhttp_request *request;
    const char *path;
    usec began;
    struct fault fault;
    bool committed; /* it made an order */
    int status;
    struct buffer reply;
    STAILQ_ENTRY(exchange) link;
};

struct outbox;

struct outbox *outbox_new(struct event_base *loop, struct ledger *ledger);
void outbox_free(struct outbox *outbox);

/* Takes over the exchange. It is answered as its fault says, and logged. */
void outbox_add(struct outbox *outbox, struct exchange *exchange);

size_t outbox_held(const struct outbox *outbox);

/* Sends the replies that are being held. */
void outbox_release(struct outbox *outbox);

const char *method_name(struct evhttp_request *request);
const char *header_value(struct evhttp_request *request, const char *name);
struct span body_of(struct evhttp_request *request);
