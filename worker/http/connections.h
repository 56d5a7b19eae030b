/* http/connections.h - keeps clients from holding more descriptors, memory or time than their share.
 *
 * evhttp has no such limits, and no hook for a new connection. So each connection is adopted here just after
 * evhttp has made it, and is always in one phase. When something runs short, the connection that has kept us
 * waiting longest goes. One whose request is being handled never does. */
#pragma once

#include <openssl/types.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "http/chunks.h"
#include "http/request.h"

struct event_base;
struct evconnlistener;

enum phase {
    PHASE_NEW,       /* not adopted yet */
    PHASE_RECEIVING, /* a request, or the first one, is on its way */
    PHASE_HANDLING,
    PHASE_SENDING, /* the client has not taken all of its reply */
    PHASE_RESTING, /* it was refused, and waits its turn to be read again */
    PHASE_IDLE,
    PHASE_FLOODING,  /* it sent more than any request may have, and is about to be closed */
    PHASE_LINGERING, /* closed, but what still comes is read: a reset would destroy the last reply */
    PHASE_COUNT,
};

struct connection {
    struct http_request request; /* first, so that it leads back here */
    struct evhttp_request *parsed;
    void (*gone)(void *arg); /* set while a long poll is being handled */
    void *gone_arg;
    bool refused; /* the reply is a 503 */

    struct connections *all;
    TAILQ_ENTRY(connection) link;
    enum phase phase;
    usec since;
    size_t held; /* bytes of memory */

    struct bufferevent *stream;
    struct evhttp_connection *http;  /* NULL once evhttp has let go of it */
    struct evbuffer_cb_entry *meter; /* counts what comes in */
    struct chunk_watch chunks;
    bool has_long_chunk_line;
    struct event *watch;
    bool just_read; /* `watch` is about to report bytes that evhttp has already taken */
};

struct connection_limits {
    size_t count;
    size_t request_size; /* on the wire */
};

struct connections *connections_new(struct event_base *loop, struct evconnlistener *listener, SSL_CTX *tls,
                                    struct connection_limits limits);
void connections_free(struct connections *all);

/* For evhttp_set_bevcb(), with the connections as its argument. */
struct bufferevent *connections_open(struct event_base *loop, void *arg);

/* Descriptors have run out below the limit: closes a few connections that only wait. */
void connections_make_room(struct connections *all);

/* A whole request has come: fills in the connection's `request`. */
struct connection *connections_begin(struct connections *all, struct evhttp_request *parsed);

/* Calls `gone` when the client has left, and again every second until the reply. */
void connection_watch(struct connection *connection, void (*gone)(void *arg), void *arg);

/* Writes the reply and ends the request. Clients that ask again as soon as they are refused would take all
 * our time from the work that frees a slot, so only so many of them a second are read again. */
void connection_answer(struct connection *connection, struct span head, struct span body);

/* Stops accepting. Connections on which no request has begun get `patience` to begin one. */
void connections_drain(struct connections *all, usec patience, bool wait_for_uploads);
bool connections_are_drained(const struct connections *all);
