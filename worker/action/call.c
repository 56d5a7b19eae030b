#include "action/call.h"

#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "action/hosts.h"
#include "action/options.h"
#include "action/response.h"
#include "action/transfers.h"
#include "base/loop_priority.h"
#include "base/memory.h"

/* A body up to this size fits an empty socket buffer, so its upload is not worth following. */
enum { SMALL_BODY_SIZE = 1 << 12 };

/* The rest of a reply that has said all that counts is read only to keep its connection. */
#define LINGER SECOND

LIST_HEAD(calls, call);

struct caller {
    struct event_base *loop;
    struct transfers *transfers;
    struct hosts *hosts;
    struct calls busy, spare;
    const struct catalog *endpoints; /* with their guard and presets; NULL if it calls suppliers */
};

/* What one use of a call has seen so far. */
struct exchange {
    observed_fn *observed;
    void *arg;
    usec not_after, connect_by, end_by;
    usec due_at, rings_at; /* when patience ends; when the timer runs out, or 0 if it is not set */
    struct message message;
    bool is_https, loopback_only;
    bool dialled, refused; /* some address was */

    struct curl_slist *addresses;
    struct pool *pool; /* NULL while it waits for the addresses */

    bool sent;     /* a connection was ready for the request */
    bool withheld; /* one was ready too late */
    bool redials;  /* one had ended while idle, and another is needed */
    curl_off_t uploaded;
    struct response response;
};

/* Kept for the next call when it is over, since setting up a handle costs more than a request. */
struct call {
    LIST_ENTRY(call) link;
    struct caller *caller;
    const struct supplier *supplier; /* whose options the handle has */
    CURL *handle;

    /* Of its latest use. Most calls go where the last one went, and reading a URL is a tenth of a call. */
    char *url;
    CURLU *parsed_url;
    struct host *host; /* the one that is dialled, which may be the proxy */
    CURLSH *names;     /* libcurl's cache for that host alone; the pool's would keep every host for ever */

    const char *method;       /* the handle's, if it is neither GET nor POST */
    struct curl_slist *lines; /* over the message's head; libcurl only reads the list */
    size_t line_room;

    struct event *timer;
    struct host_waiter waiter;
    struct exchange exchange;
};

static bool may_dial(const struct call *call, struct address address)
{
    const struct catalog *endpoints = call->caller->endpoints;

    if (endpoints != NULL)
        return guard_allows(&endpoints->guard, &address, call->exchange.is_https);
    return !call->exchange.loopback_only || address_is_loopback(&address);
}

static curl_socket_t open_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *peer)
{
    struct call *call = arg;
    bool allowed = may_dial(call, address_of_socket(&peer->addr));

    (void)purpose;
    call->exchange.dialled |= allowed;
    call->exchange.refused |= !allowed;
    if (call->exchange.sent || !allowed)
        return CURL_SOCKET_BAD;
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}

static bool is_acknowledged(const struct exchange *exchange)
{
    return exchange->message.is_webhook && exchange->response.status / 100 == 2;
}

/* Every line of a reply moves the moment on, so the timer is left to ring early and be set again. */
static void wake_at(struct call *call, usec moment, usec now)
{
    struct exchange *exchange = &call->exchange;

    exchange->due_at = MIN(moment, exchange->end_by);
    if (exchange->rings_at != 0 && exchange->rings_at <= exchange->due_at)
        return;

    struct timeval delay = clock_timeval(exchange->due_at - now);

    exchange->rings_at = exchange->due_at;
    event_add(call->timer, &delay);
}

/* libcurl has no read time-out of its own. */
static void expect_more(struct call *call)
{
    struct exchange *exchange = &call->exchange;
    size_t size = exchange->message.body.size;
    usec now = clock_monotonic();

    /* A receiver may answer first and read afterwards, and must still get the whole payload. */
    if (is_acknowledged(exchange) && (size <= SMALL_BODY_SIZE || exchange->uploaded >= (curl_off_t)size))
        exchange->end_by = MIN(exchange->end_by, now + LINGER);
    wake_at(call, now + call->supplier->read_timeout, now);
}

/* Of the connection that a transfer was given. A late libcurl does not look at one that it has just used.
 * An early one does, and names no socket here. */
static bool has_ended_while_idle(CURL *handle)
{
    struct pollfd idle = { .fd = CURL_SOCKET_BAD, .events = POLLIN };
    long connects = 0;

    curl_easy_getinfo(handle, CURLINFO_NUM_CONNECTS, &connects);
    if (connects == 0)
        curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &idle.fd);
    return idle.fd != CURL_SOCKET_BAD && poll(&idle, 1, 0) > 0;
}

/* When a reused connection dies without a reply, libcurl writes the request again on another, and may then
 * report that it could not connect. This is the one gate before each write, and it opens once. */
static int before_request(void *arg, char *peer, char *local, int peer_port, int local_port)
{
    struct call *call = arg;
    struct exchange *exchange = &call->exchange;

    (void)peer, (void)local, (void)peer_port, (void)local_port;
    if (exchange->sent)
        return CURL_PREREQFUNC_ABORT;
    exchange->redials = has_ended_while_idle(call->handle);
    if (exchange->redials) /* libcurl then closes it */
        return CURL_PREREQFUNC_ABORT;
    expect_more(call);
    exchange->withheld = clock_monotonic() > exchange->not_after;
    exchange->sent = !exchange->withheld;
    return exchange->sent ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

/* A supplier that is still taking in a large body is not silent. */
static int on_progress(void *arg, curl_off_t to_read, curl_off_t read, curl_off_t to_write,
                       curl_off_t written)
{
    struct call *call = arg;

    (void)to_read, (void)read, (void)to_write;
    if (call->exchange.sent && written > call->exchange.uploaded) {
        call->exchange.uploaded = written;
        expect_more(call);
    }
    return 0;
}

static size_t on_head_line(char *line, size_t one, size_t size, void *arg)
{
    struct call *call = arg;
    bool fits = response_add_head_line(&call->exchange.response, call->handle, (struct span){ line, size });

    (void)one;
    expect_more(call);
    return fits ? size : CURL_WRITEFUNC_ERROR;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *arg)
{
    struct call *call = arg;

    (void)one;
    expect_more(call);
    return response_add_body(&call->exchange.response, (struct span){ bytes, size }) ? size
                                                                                     : CURL_WRITEFUNC_ERROR;
}

static void release(struct call *call)
{
    if (call->exchange.pool != NULL)
        transfers_remove(call->exchange.pool, call->handle);
    host_stop_waiting(&call->waiter);
    event_del(call->timer);
    curl_slist_free_all(call->exchange.addresses);
    message_free(&call->exchange.message);
    LIST_REMOVE(call, link);
    LIST_INSERT_HEAD(&call->caller->spare, call, link);
}

static void finish(struct call *call, enum ending ending)
{
    if (!call->exchange.sent && call->exchange.pool != NULL)
        response_note_refused_tunnel(&call->exchange.response, call->handle);

    struct exchange exchange = call->exchange; /* The callback may start the call's next use. */
    struct observation seen = { .ending = is_acknowledged(&exchange) ? ENDING_COMPLETE : ending,
                                .sent = exchange.sent,
                                .status = exchange.response.status,
                                .output = buffer_span(&exchange.response.body),
                                .retry_after = response_retry_after(&exchange.response, call->handle) };
    char *location = response_location(&exchange.response, call->handle);

    seen.location = location;
    release(call);
    exchange.observed(exchange.arg, &seen);
    free(location);
    buffer_free(&exchange.response.body);
}

static enum ending ending_before_request(const struct call *call, CURLcode result)
{
    if (call->caller->endpoints != NULL && call->exchange.refused && !call->exchange.dialled)
        return ENDING_ADDRESS_REFUSED;
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        return ENDING_DNS_FAILED;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CIPHER:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CLIENTCERT:
        return ENDING_TLS_FAILED;
    default:
        return call->exchange.withheld ? ENDING_WITHHELD : ENDING_CONNECT_FAILED;
    }
}

static void on_transfer_ended(CURL *handle, CURLcode result)
{
    char *private = NULL;

    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &private);

    struct call *call = (void *)private;
    struct exchange *exchange = &call->exchange;

    if (exchange->redials) {
        exchange->redials = false;
        transfers_remove(exchange->pool, handle);
        exchange->pool = transfers_add(call->caller->transfers, handle);
        return;
    }
    finish(call, exchange->sent ? response_ending(&exchange->response, result)
                                : ending_before_request(call, result));
}

static void fit_to_supplier(struct call *call, const struct supplier *supplier)
{
    CURL *handle = call->handle;

    call->supplier = supplier;
    call->method = NULL;
    free(call->url); /* The same URL may now go by another way. */
    call->url = NULL;
    curl_easy_reset(handle);
    SET(handle, CURLOPT_PRIVATE, call);
    SET(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    SET(handle, CURLOPT_OPENSOCKETDATA, call);
    SET(handle, CURLOPT_PREREQFUNCTION, before_request);
    SET(handle, CURLOPT_PREREQDATA, call);
    SET(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    SET(handle, CURLOPT_XFERINFODATA, call);
    SET(handle, CURLOPT_HEADERFUNCTION, on_head_line);
    SET(handle, CURLOPT_HEADERDATA, call);
    SET(handle, CURLOPT_WRITEFUNCTION, on_body);
    SET(handle, CURLOPT_WRITEDATA, call);
    options_fit(handle, supplier);
}

static void set_host(struct call *call, struct host *host)
{
    if (host != call->host) {
        SET(call->handle, CURLOPT_SHARE, NULL);
        curl_share_cleanup(call->names);
        call->names = memory_require(curl_share_init());
        curl_share_setopt(call->names, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
        SET(call->handle, CURLOPT_SHARE, call->names);
    }
    host_release(call->host);
    call->host = host;
}

static void aim_at(struct call *call, const char *url)
{
    if (call->url == NULL || strcmp(call->url, url) != 0) {
        free(call->url);
        curl_url_cleanup(call->parsed_url);
        call->url = string_copy(url);
        call->parsed_url = memory_require(curl_url());
        set_host(call, hosts_find(call->caller->hosts, call->supplier->proxy ? call->supplier->proxy : url));

        /* Should this fail, it stays empty and the transfer fails before it connects. */
        curl_url_set(call->parsed_url, CURLUPART_URL, url, CURLU_PATH_AS_IS);
        SET(call->handle, CURLOPT_URL, NULL);
    }
    SET(call->handle, CURLOPT_CURLU, call->parsed_url);
}

static void begin_transfer(struct call *call, usec now)
{
    struct exchange *exchange = &call->exchange;

    host_stop_waiting(&call->waiter);
    exchange->addresses = host_addresses(call->host);
    SET(call->handle, CURLOPT_RESOLVE, exchange->addresses);
    SET(call->handle, CURLOPT_CONNECTTIMEOUT_MS, (long)MAX((exchange->connect_by - now) / MILLISECOND, 1));
    exchange->pool = transfers_add(call->caller->transfers, call->handle);
    wake_at(call, exchange->connect_by, now);
}

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    struct call *call = arg;
    struct exchange *exchange = &call->exchange;
    bool looked_up = exchange->pool == NULL && call->waiter.host == NULL;
    usec now = clock_monotonic();

    (void)socket, (void)what;
    exchange->rings_at = 0;
    if (now < exchange->due_at && !looked_up)
        wake_at(call, exchange->due_at, now);
    else if (exchange->pool != NULL)
        finish(call, exchange->sent ? ENDING_TIMED_OUT : ENDING_CONNECT_FAILED);
    else if (host_is_known(call->host))
        begin_transfer(call, now);
    else
        finish(call, ENDING_DNS_FAILED);
}

static void await_addresses(struct call *call, usec now)
{
    const struct exchange *exchange = &call->exchange;

    if (host_refresh(call->host)) {
        begin_transfer(call, now);
        return;
    }
    host_wait(call->host, &call->waiter);

    /* Old addresses are better than none, so leave time to try them. */
    wake_at(call, host_is_known(call->host) ? (now + exchange->connect_by) / 2 : exchange->connect_by, now);
}

static struct call *take_call(struct caller *caller)
{
    struct call *call = LIST_FIRST(&caller->spare);

    if (call != NULL) {
        LIST_REMOVE(call, link);
    } else {
        call = memory_new(1, sizeof *call);
        call->caller = caller;
        call->handle = memory_require(curl_easy_init());
        call->timer = memory_require(evtimer_new(caller->loop, on_timer, call));
        event_priority_set(call->timer, URGENT);
        call->waiter.wakeup = call->timer;
    }
    LIST_INSERT_HEAD(&caller->busy, call, link);
    return call;
}

static struct curl_slist *list_lines(struct call *call)
{
    const struct buffer *head = &call->exchange.message.head;
    struct curl_slist *first = NULL, **link = &first;
    size_t count = 0;

    for (size_t at = 0; at < head->size; at += strlen(head->bytes + at) + 1)
        count++;
    if (count > call->line_room)
        call->lines = memory_resize(call->lines, call->line_room = count, sizeof *call->lines);

    char *text = head->bytes;
    for (struct curl_slist *line = call->lines; line < call->lines + count; line++) {
        *line = (struct curl_slist){ .data = text };
        *link = line;
        link = &line->next;
        text += strlen(text) + 1;
    }
    return first;
}

static void load_message(struct call *call)
{
    const struct message *message = &call->exchange.message;
    const char *method =
        message->body.at != NULL && strcmp(message->method, "POST") != 0 ? message->method : NULL;

    aim_at(call, message->url.bytes);
    SET(call->handle, CURLOPT_HTTPHEADER, list_lines(call));
    SET(call->handle, CURLOPT_NOPROGRESS, (long)(message->body.size <= SMALL_BODY_SIZE));
    if (message->body.at != NULL) {
        SET(call->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->body.size);
        SET(call->handle, CURLOPT_POSTFIELDS, message->body.at);
    } else {
        SET(call->handle, CURLOPT_HTTPGET, 1L);
    }
    if (method != call->method)
        SET(call->handle, CURLOPT_CUSTOMREQUEST, call->method = method);
}

struct call *call_start(struct caller *caller, const struct call_request *request)
{
    const struct supplier *supplier =
        caller->endpoints ? &caller->endpoints->endpoint_presets : request->supplier;
    struct call *call = take_call(caller);
    usec now = clock_monotonic();

    if (call->supplier != supplier)
        fit_to_supplier(call, supplier);
    call->exchange =
        (struct exchange){ .observed = request->observed,
                           .arg = request->arg,
                           .not_after = request->not_after,
                           .connect_by = now + MIN(supplier->connect_timeout, request->duration),
                           .end_by = now + request->duration,
                           .message = request->message,
                           .is_https = strncasecmp(request->message.url.bytes, "https:", 6) == 0 };

    /* The settings judged the host by its name. This holds it to that, whatever the name resolves to. */
    call->exchange.loopback_only =
        supplier->loopback || (!supplier->allow_plain_http && !call->exchange.is_https);

    load_message(call);
    await_addresses(call, now);
    return call;
}

void call_interrupt(struct call *call)
{
    finish(call, ENDING_INTERRUPTED);
}

struct caller *caller_new(struct event_base *loop)
{
    struct caller *caller = memory_new(1, sizeof *caller);

    caller->loop = loop;
    caller->hosts = hosts_new(loop);
    caller->transfers = transfers_new(loop, on_transfer_ended);
    return caller;
}

struct caller *caller_new_for_endpoints(struct event_base *loop, const struct catalog *catalog)
{
    struct caller *caller = caller_new(loop);

    caller->endpoints = catalog;
    return caller;
}

void caller_free(struct caller *caller)
{
    while (!LIST_EMPTY(&caller->busy)) {
        buffer_free(&LIST_FIRST(&caller->busy)->exchange.response.body);
        release(LIST_FIRST(&caller->busy));
    }
    for (struct call *call = LIST_FIRST(&caller->spare), *next; call != NULL; call = next) {
        next = LIST_NEXT(call, link);
        curl_easy_cleanup(call->handle);
        curl_share_cleanup(call->names);
        event_free(call->timer);
        curl_url_cleanup(call->parsed_url);
        free(call->url);
        free(call->lines);
        free(call);
    }
    hosts_free(caller->hosts);
    transfers_free(caller->transfers);
    free(caller);
}
