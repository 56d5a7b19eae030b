#include "http/connections.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <event2/listener.h>
#include <stdlib.h>

#include "base/memory.h"
#include "http/head.h"
#include "http/wire.h"

enum {
    TRANSIT_BUDGET = 128 << 20, /* for all requests being received and replies being sent */
    HANDLING_BUDGET = 64 << 20, /* for all requests being handled */
    SMALL_REQUEST = 16 << 10,   /* is handled whatever the budget */
    LINE_COST = 128,            /* what evhttp allocates for a header line, however short */
    LINES_COST = 1 << 20,       /* the most that the lines of one request can come to */
    ACCEPT_BURST = 16,          /* accepted beyond the limit, before others make room */
    TURNS_PER_WAKE = 20,        /* refused connections that are read again */
    ROOM_AT_ONCE = 256,         /* connections closed when descriptors run out */
};

static const usec time_limits[PHASE_COUNT] = {
    [PHASE_NEW] = FOREVER,     [PHASE_RECEIVING] = 30 * SECOND, [PHASE_HANDLING] = FOREVER,
    [PHASE_SENDING] = MINUTE,  [PHASE_IDLE] = 2 * MINUTE,       [PHASE_FLOODING] = 0,
    [PHASE_RESTING] = FOREVER, [PHASE_LINGERING] = 5 * SECOND,
};

static const struct problem too_slow = { 408, "request_timeout", NULL,
                                         "the request took over 30 s to arrive" };
static const struct problem too_large = { 413, "too_large", NULL, "the request is larger than any may be" };
static const struct problem long_line = { 400, "invalid_request", NULL,
                                          "a chunk-size line is over 1 KiB long" };
static const struct problem no_room = { 503, "overloaded", NULL, "too many requests are arriving at once" };

struct connections {
    struct event_base *loop;
    struct evconnlistener *listener; /* NULL when draining */
    bool paused;                     /* the listener, until there is room */
    SSL_CTX *tls;
    struct connection_limits limits;
    struct event *tend, *sweep, *wake;
    int turns_left; /* until `wake` */

    TAILQ_HEAD(, connection) in[PHASE_COUNT]; /* oldest first */
    size_t held[PHASE_COUNT];
    size_t count;
    struct connection **by_fd;
    size_t fd_room;

    usec patient_until; /* FOREVER unless draining */
    bool wait_for_uploads;
};

/* The body may move or release the connection. */
#define EACH_IN(each, all, phase)                                                                            \
    for (struct connection * (each) = TAILQ_FIRST(&(all)->in[phase]), *next_;                                \
         (each) != NULL && (next_ = TAILQ_NEXT(each, link), true); (each) = next_)

static void hold(struct connection *connection, size_t bytes)
{
    connection->all->held[connection->phase] += bytes;
    connection->held += bytes;
}

static void leave_phase(struct connection *connection)
{
    TAILQ_REMOVE(&connection->all->in[connection->phase], connection, link);
    connection->all->held[connection->phase] -= connection->held;
    connection->held = 0;
}

static void enter(struct connection *connection, enum phase phase, size_t held)
{
    leave_phase(connection);
    connection->phase = phase;
    connection->since = clock_monotonic();
    TAILQ_INSERT_TAIL(&connection->all->in[phase], connection, link);
    hold(connection, held);
}

/* Our reference to the stream keeps the socket open after evhttp has freed its side. */
static void on_http_closed(struct evhttp_connection *http, void *arg)
{
    struct connection *connection = arg;

    (void)http;
    connection->http = NULL;
    bufferevent_disable(connection->stream, EV_READ | EV_WRITE);
    if (connection->phase == PHASE_HANDLING)
        return;
    enter(connection, PHASE_LINGERING, 0);
    wire_drop_buffers(connection->stream);
    event_add(connection->watch, NULL);
}

static void release(struct connection *connection)
{
    if (connection->http != NULL)
        evhttp_connection_free(connection->http);
    if (connection->watch != NULL) {
        event_free(connection->watch);
        evbuffer_remove_cb_entry(bufferevent_get_input(connection->stream), connection->meter);
    }
    leave_phase(connection);
    connection->all->count--;
    bufferevent_decref(connection->stream);
    free(connection);
}

/* Closes the connection, and tells a client in the middle of a request why, if that takes no waiting. */
static void dismiss(struct connection *connection, const struct problem *why)
{
    bool is_asking =
        connection->phase == PHASE_FLOODING || (connection->phase == PHASE_RECEIVING && connection->held > 0);

    if (!is_asking) {
        release(connection);
        return;
    }
    struct buffer reply = { 0 };
    head_write_refusal(&reply, why);
    wire_write_last(connection->stream, buffer_span(&reply));
    buffer_free(&reply);
    evhttp_connection_free(connection->http);
}

/* Of those that wait for their client and hold at least so many bytes. */
static struct connection *slowest(const struct connections *all, size_t holding,
                                  const struct connection *spared)
{
    static const enum phase waiting[] = { PHASE_RECEIVING, PHASE_SENDING, PHASE_RESTING, PHASE_IDLE,
                                          PHASE_LINGERING };
    struct connection *found = NULL;

    for (size_t i = 0; i < COUNT_OF(waiting); i++) {
        struct connection *first = all->held[waiting[i]] < holding ? NULL : TAILQ_FIRST(&all->in[waiting[i]]);

        while (first != NULL && (first->held < holding || first == spared))
            first = TAILQ_NEXT(first, link);
        if (first != NULL && (found == NULL || first->since < found->since))
            found = first;
    }
    return found;
}

/* At once, since one turn of the loop can read from and answer thousands. evhttp is at work on `spared`. */
static void keep_to_budget(struct connections *all, const struct connection *spared)
{
    struct connection *connection;

    while (all->held[PHASE_RECEIVING] + all->held[PHASE_SENDING] > TRANSIT_BUDGET &&
           (connection = slowest(all, 1, spared)) != NULL)
        dismiss(connection, &no_room);
}

static void watch_chunks(struct connection *connection, struct evbuffer *input, size_t added)
{
    struct evbuffer_ptr at;
    struct evbuffer_iovec part;

    evbuffer_ptr_set(input, &at, evbuffer_get_length(input) - added, EVBUFFER_PTR_SET);
    for (; added > 0 && evbuffer_peek(input, -1, &at, &part, 1) > 0; added -= part.iov_len) {
        connection->has_long_chunk_line |=
            !chunk_watch_feed(&connection->chunks, (struct span){ part.iov_base, part.iov_len });
        evbuffer_ptr_set(input, &at, part.iov_len, EVBUFFER_PTR_ADD);
    }
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *arg)
{
    struct connection *connection = arg;

    if (change->n_added > 0)
        watch_chunks(connection, input, change->n_added);
    if (connection->phase == PHASE_IDLE)
        enter(connection, PHASE_RECEIVING, 0);
    if (connection->phase != PHASE_RECEIVING)
        return;
    hold(connection, change->n_added + (change->n_deleted && connection->held < LINES_COST ? LINE_COST : 0));
    keep_to_budget(connection->all, connection);

    /* evhttp's own limits miss the lines between chunks. */
    if (connection->has_long_chunk_line ||
        connection->held > connection->all->limits.request_size + LINES_COST) {
        bufferevent_disable(connection->stream, EV_READ);
        enter(connection, PHASE_FLOODING, 0);
        event_active(connection->all->tend, 0, 0);
    }
}

static void notice_departure(struct connection *connection)
{
    if (connection->gone != NULL && wire_peer_has_left(connection->stream))
        connection->gone(connection->gone_arg);
}

/* evhttp stops reading while a request is handled, and must not be made to. Our own event on the socket sees
 * the client leave. It also keeps the socket in epoll, which saves two system calls a request. */
static void on_readable(int fd, short what, void *arg)
{
    struct connection *connection = arg;
    bool was_read = connection->just_read;
    bool is_reading = connection->phase == PHASE_RECEIVING || connection->phase == PHASE_IDLE;

    (void)fd, (void)what;
    connection->just_read = false;
    if (connection->phase == PHASE_LINGERING) {
        if (!wire_discard_input(connection->stream))
            release(connection);
    } else if (!was_read && (!is_reading || connection->all->tls != NULL)) {
        event_del(connection->watch); /* or it would fire until somebody reads */
        notice_departure(connection);
    } else if (!was_read && connection->held > SMALL_REQUEST) {
        wire_read_more(connection->stream);
    }
}

/* OpenSSL may leave a socket readable, and `watch` would then spin. */
static void watch_if_plain(struct connection *connection)
{
    if (connection->all->tls == NULL)
        event_add(connection->watch, NULL);
}

static void adopt(struct connection *connection)
{
    struct connections *all = connection->all;
    void *http = NULL;

    /* evhttp has made its connection the argument of the stream's callbacks. */
    bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http);
    if (http == NULL) {
        release(connection);
        return;
    }
    connection->http = http;
    int fd = bufferevent_getfd(connection->stream);
    if ((size_t)fd >= all->fd_room) {
        all->fd_room = 2 * (size_t)fd + 1;
        all->by_fd = memory_resize(all->by_fd, all->fd_room, sizeof(struct connection *));
    }
    all->by_fd[fd] = connection;
    connection->watch =
        memory_require(event_new(all->loop, fd, EV_READ | EV_PERSIST, on_readable, connection));
    connection->meter =
        memory_require(evbuffer_add_cb(bufferevent_get_input(connection->stream), on_input, connection));
    evhttp_connection_set_closecb(http, on_http_closed, connection);
    watch_if_plain(connection);
    enter(connection, PHASE_RECEIVING, 0);
}

/* Runs in the turn of the loop that asked for it, but outside evhttp's callbacks. */
static void on_tend(int fd, short what, void *arg)
{
    struct connections *all = arg;
    struct connection *connection;

    (void)fd, (void)what;
    EACH_IN (newcomer, all, PHASE_NEW)
        adopt(newcomer);
    EACH_IN (flooder, all, PHASE_FLOODING)
        dismiss(flooder, flooder->has_long_chunk_line ? &long_line : &too_large);
    while (all->count > all->limits.count && (connection = slowest(all, 0, NULL)) != NULL)
        release(connection);
    if (all->paused && all->listener != NULL)
        evconnlistener_enable(all->listener);
    all->paused = false;
}

static bool is_unused(const struct connection *connection)
{
    return connection->phase == PHASE_IDLE || (connection->phase == PHASE_RECEIVING && connection->held == 0);
}

static void on_sweep(int fd, short what, void *arg)
{
    struct connections *all = arg;
    usec now = clock_monotonic();
    bool impatient = now >= all->patient_until;

    (void)fd, (void)what;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        EACH_IN (connection, all, phase) {
            if (now - connection->since >= time_limits[phase] || (impatient && is_unused(connection)))
                dismiss(connection, &too_slow);
            else if (phase == PHASE_HANDLING && !event_pending(connection->watch, EV_READ, NULL))
                notice_departure(connection);
            else if (phase != PHASE_HANDLING && !impatient)
                break;
        }
    }
}

struct bufferevent *connections_open(struct event_base *loop, void *arg)
{
    struct connections *all = arg;
    struct connection *connection = memory_new(1, sizeof *connection);

    connection->stream = wire_new(loop, all->tls);
    bufferevent_incref(connection->stream);
    connection->all = all;
    TAILQ_INSERT_TAIL(&all->in[PHASE_NEW], connection, link);
    all->paused = ++all->count >= all->limits.count + ACCEPT_BURST;
    if (all->paused)
        evconnlistener_disable(all->listener);
    event_active(all->tend, 0, 0);
    return connection->stream;
}

void connections_make_room(struct connections *all)
{
    usec now = clock_monotonic();

    for (int i = 0; i < ROOM_AT_ONCE; i++) {
        struct connection *connection = slowest(all, 0, NULL);

        if (connection == NULL || now - connection->since < 100 * MILLISECOND)
            break;
        release(connection);
    }
}

struct connection *connections_begin(struct connections *all, struct evhttp_request *parsed)
{
    struct bufferevent *stream = evhttp_connection_get_bufferevent(evhttp_request_get_connection(parsed));
    struct connection *connection = all->by_fd[bufferevent_getfd(stream)];

    connection->parsed = parsed;
    http_request_read(&connection->request, parsed);
    connection->request.excess =
        connection->held > SMALL_REQUEST && all->held[PHASE_HANDLING] + connection->held > HANDLING_BUDGET;
    enter(connection, PHASE_HANDLING, connection->held);
    connection->just_read = true;
    watch_if_plain(connection);
    return connection;
}

void connection_watch(struct connection *connection, void (*gone)(void *arg), void *arg)
{
    connection->gone = gone;
    connection->gone_arg = arg;
    event_add(connection->watch, NULL);
}

static void on_sent(struct evhttp_request *parsed, void *arg)
{
    struct connection *connection = arg;
    size_t pipelined = evbuffer_get_length(bufferevent_get_input(connection->stream));

    (void)parsed;
    enter(connection, pipelined > 0 ? PHASE_RECEIVING : PHASE_IDLE, pipelined);
}

/* evhttp is only told that the reply is over. Unlike after evhttp_send_reply(), it then reads nothing more
 * from a client that is not taking its reply. */
static void end_request(struct connection *connection)
{
    struct evhttp_request *parsed = connection->parsed;

    if (connection->request.last) {
        evhttp_add_header(evhttp_request_get_output_headers(parsed), "Connection", "close");
        parsed->type = EVHTTP_REQ_GET; /* a CONNECT would stay open */
    }
    parsed->chunked = 0; /* that was the request, but evhttp would add a last chunk to the reply */
    evhttp_request_set_on_complete_cb(parsed, on_sent, connection);
    evhttp_send_reply_end(parsed);
}

static bool take_turn(struct connections *all)
{
    if (!evtimer_pending(all->wake, NULL)) {
        all->turns_left = TURNS_PER_WAKE;
        evtimer_add(all->wake, &(struct timeval){ .tv_usec = 10 * MILLISECOND });
    }
    return all->turns_left-- > 0;
}

static void on_wake(int fd, short what, void *arg)
{
    struct connections *all = arg;

    (void)fd, (void)what;
    while (!TAILQ_EMPTY(&all->in[PHASE_RESTING]) && take_turn(all))
        end_request(TAILQ_FIRST(&all->in[PHASE_RESTING]));
}

void connection_answer(struct connection *connection, struct span head, struct span body)
{
    connection->gone = NULL;
    if (connection->http == NULL) {
        evhttp_send_reply_end(connection->parsed);
        release(connection);
        return;
    }
    size_t unsent = wire_write(connection->stream, head, body);
    if (unsent > 0) {
        enter(connection, PHASE_SENDING, unsent);
        keep_to_budget(connection->all, connection);
    } else if (connection->refused && !connection->request.last && connection->held <= SMALL_REQUEST &&
               !take_turn(connection->all)) {
        enter(connection, PHASE_RESTING, 0);
        return;
    }
    end_request(connection);
}

void connections_drain(struct connections *all, usec patience, bool wait_for_uploads)
{
    all->listener = NULL;
    all->patient_until = clock_monotonic() + patience;
    all->wait_for_uploads = wait_for_uploads;
}

bool connections_are_drained(const struct connections *all)
{
    bool patient = clock_monotonic() < all->patient_until;

    if (!TAILQ_EMPTY(&all->in[PHASE_HANDLING]) || !TAILQ_EMPTY(&all->in[PHASE_SENDING]))
        return false;
    if (all->wait_for_uploads && (all->held[PHASE_RECEIVING] > 0 || !TAILQ_EMPTY(&all->in[PHASE_RESTING])))
        return false;
    return !patient || (TAILQ_EMPTY(&all->in[PHASE_NEW]) && TAILQ_EMPTY(&all->in[PHASE_RECEIVING]) &&
                        TAILQ_EMPTY(&all->in[PHASE_IDLE]));
}

struct connections *connections_new(struct event_base *loop, struct evconnlistener *listener, SSL_CTX *tls,
                                    struct connection_limits limits)
{
    struct connections *all = memory_new(1, sizeof *all);

    *all = (struct connections){
        .loop = loop,
        .listener = listener,
        .tls = tls,
        .limits = limits,
        .tend = memory_require(event_new(loop, -1, 0, on_tend, all)),
        .sweep = memory_require(event_new(loop, -1, EV_PERSIST, on_sweep, all)),
        .wake = memory_require(evtimer_new(loop, on_wake, all)),
        .patient_until = FOREVER,
    };
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        TAILQ_INIT(&all->in[phase]);
    event_add(all->sweep, &(struct timeval){ .tv_sec = 1 });
    return all;
}

void connections_free(struct connections *all)
{
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        EACH_IN (connection, all, phase)
            release(connection);
    event_free(all->tend);
    event_free(all->sweep);
    event_free(all->wake);
    free(all->by_fd);
    free(all);
}
