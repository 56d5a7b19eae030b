#include "http/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/memory.h"
#include "http/connections.h"

enum {
    MAX_CONNECTIONS = 16384,
    BODY_SLACK = 1 << 20, /* a body just over the limit reaches the handler, whose refusal is not HTML */
    SMALL_REPLY = 4 << 10,
    EVERY_METHOD = 0xffff,
};

static const usec ACCEPT_PAUSE = 100 * MILLISECOND, DRAIN_PATIENCE = 2 * SECOND;

struct http_server {
    struct http_setup setup;
    struct evhttp *http;
    struct evhttp_bound_socket *socket; /* NULL when draining */
    struct connections *connections;
    struct connection *in_hand; /* whose request came last, until it has its reply */
    struct event *resume;
    usec next_warning;
    size_t long_polls, max_long_polls;
    struct buffer head;
    struct buffer outbox; /* each a struct letter, then its bytes */
    struct event *post;
};

struct letter {
    struct connection *connection;
    size_t size;
};

/* evhttp keeps the argument of the listener's callbacks for itself. A process has one server. */
static struct http_server *the_server;

/* Without a free descriptor the listener stays readable, and the loop would spin. */
static void on_accept_failed(struct evconnlistener *listener, void *arg)
{
    struct timeval pause = clock_timeval(ACCEPT_PAUSE);
    usec now = clock_monotonic();

    (void)arg;
    if (now >= the_server->next_warning) {
        log_warn("ACCEPT_FAILED", "error", strerror(errno));
        the_server->next_warning = now + 10 * SECOND;
    }
    evconnlistener_disable(listener);
    connections_make_room(the_server->connections);
    event_add(the_server->resume, &pause);
}

static void on_resume(int fd, short what, void *arg)
{
    struct http_server *server = arg;

    (void)fd, (void)what;
    if (server->socket != NULL)
        evconnlistener_enable(evhttp_bound_socket_get_listener(server->socket));
}

static void on_request(struct evhttp_request *parsed, void *arg)
{
    struct http_server *server = arg;
    struct connection *connection = connections_begin(server->connections, parsed);
    size_t body_size = connection->request.body.size;

    server->in_hand = connection;
    server->setup.handle(server->setup.arg, &connection->request);
    if (server->in_hand != NULL)
        evbuffer_drain(evhttp_request_get_input_buffer(parsed), body_size);
}

static void on_post(int fd, short what, void *arg)
{
    struct buffer *outbox = &((struct http_server *)arg)->outbox;
    struct letter letter;

    (void)fd, (void)what;
    for (size_t at = 0; at < outbox->size; at += sizeof letter + letter.size) {
        memcpy(&letter, outbox->bytes + at, sizeof letter);
        connection_answer(letter.connection, (struct span){ outbox->bytes + at + sizeof letter, letter.size },
                          span_of(""));
    }
    buffer_truncate(outbox, 0);
}

/* The replies to one commit take longer to write than the next commit takes to prepare. So they wait for the
 * end of the loop's turn, and are written while the store works. */
static void post_later(struct http_server *server, struct connection *connection, struct span head,
                       struct span body)
{
    connection->gone = NULL;
    buffer_add(&server->outbox, &(struct letter){ connection, head.size + body.size }, sizeof(struct letter));
    buffer_add_span(&server->outbox, head);
    buffer_add_span(&server->outbox, body);
    event_active(server->post, 0, 0);
}

/* Leaves descriptors for the store, suppliers and commands. */
static size_t connection_limit(size_t other_descriptors)
{
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    size_t limit =
        files.rlim_cur > 2 * other_descriptors ? files.rlim_cur - other_descriptors : files.rlim_cur / 2;
    return limit < MAX_CONNECTIONS ? limit : MAX_CONNECTIONS;
}

struct http_server *http_server_new(const struct http_setup *setup)
{
    struct http_server *server = memory_new(1, sizeof *server);
    struct connection_limits limits = {
        .count = connection_limit(setup->other_descriptors),
        .request_size = HTTP_MAX_HEADERS + setup->max_body + BODY_SLACK,
    };
    struct evconnlistener *listener = memory_require(
        evconnlistener_new(setup->loop, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC, 0, setup->listener));

    the_server = server;
    server->setup = *setup;
    server->max_long_polls = limits.count / 4 * 3;
    server->connections = connections_new(setup->loop, listener, setup->tls, limits);
    server->resume = memory_require(evtimer_new(setup->loop, on_resume, server));
    server->post = memory_require(event_new(setup->loop, -1, 0, on_post, server));
    server->http = memory_require(evhttp_new(setup->loop));
    evhttp_set_max_headers_size(server->http, HTTP_MAX_HEADERS);
    evhttp_set_max_body_size(server->http, (ssize_t)(setup->max_body + BODY_SLACK));
    evhttp_set_allowed_methods(server->http, EVERY_METHOD);
    evhttp_set_bevcb(server->http, connections_open, server->connections);
    evhttp_set_gencb(server->http, on_request, server);
    server->socket = memory_require(evhttp_bind_listener(server->http, listener));
    evconnlistener_set_error_cb(listener, on_accept_failed);
    return server;
}

void http_server_free(struct http_server *server)
{
    on_post(-1, 0, server);
    connections_free(server->connections);
    evhttp_free(server->http);
    event_free(server->resume);
    event_free(server->post);
    buffer_free(&server->outbox);
    buffer_free(&server->head);
    free(server);
    the_server = NULL;
}

bool http_hold(struct http_server *server, struct http_request *request, void (*gone)(void *arg), void *arg)
{
    if (server->long_polls >= server->max_long_polls)
        return false;
    server->long_polls++;
    connection_watch((struct connection *)request, gone, arg);
    return true;
}

void http_reply(struct http_server *server, struct http_request *request, const struct http_reply *reply)
{
    struct connection *connection = (struct connection *)request;
    struct span body = request->method == HTTP_HEAD ? span_of("") : reply->body;
    bool at_once = connection == server->in_hand;

    if (at_once)
        server->in_hand = NULL;
    if (connection->gone != NULL)
        server->long_polls--;
    if (server->socket == NULL)
        request->last = true;
    connection->refused = reply->status == 503;
    buffer_truncate(&server->head, 0);
    head_write(&server->head, reply, request->last ? "close" : request->http_1_0 ? "keep-alive" : NULL);
    if (at_once || body.size > SMALL_REPLY)
        connection_answer(connection, buffer_span(&server->head), body);
    else
        post_later(server, connection, buffer_span(&server->head), body);
}

void http_server_drain(struct http_server *server, bool hurried)
{
    connections_drain(server->connections, hurried ? 0 : DRAIN_PATIENCE, !hurried);
    if (server->socket != NULL)
        evhttp_del_accept_socket(server->http, server->socket);
    server->socket = NULL;
}

bool http_server_is_drained(const struct http_server *server)
{
    return server->socket == NULL && connections_are_drained(server->connections);
}
