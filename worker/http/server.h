/* http/server.h - an HTTP/1.1 server on evhttp that no client can wedge. It knows nothing of tasks. */
#pragma once

#include <openssl/types.h>

#include "http/head.h"
#include "http/request.h"

struct event_base;

enum { HTTP_MAX_HEADERS = 16 << 10 };

/* Must lead to exactly one http_reply(), at once or later. */
typedef void http_handler(void *arg, struct http_request *request);

struct http_setup {
    struct event_base *loop;
    int listener; /* stays the caller's */
    SSL_CTX *tls; /* NULL for plain HTTP */
    size_t max_body;
    size_t other_descriptors; /* how many the rest of the process may need */
    http_handler *handle;
    void *arg;
};

struct http_server *http_server_new(const struct http_setup *setup);

/* Every request must have had its reply. */
void http_server_free(struct http_server *server);

/* Makes the request a long poll, unless there are too many. If its client leaves, `gone` is called until the
 * request has its reply. */
bool http_hold(struct http_server *server, struct http_request *request, void (*gone)(void *arg), void *arg);

/* Copies the reply and ends the request. It is safe when the client has left. */
void http_reply(struct http_server *server, struct http_request *request, const struct http_reply *reply);

/* Stops accepting, and closes each connection after its next reply. Unless `hurried`, open connections get a
 * moment to begin a request, and all the usual time to finish it. */
void http_server_drain(struct http_server *server, bool hurried);
bool http_server_is_drained(const struct http_server *server);
