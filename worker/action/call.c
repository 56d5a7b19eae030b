#include "action/call.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "action/message.h"
#include "action/transfers.h"
#include "base/memory.h"
#include "base/version.h"

enum {
    MAX_HEAD_SIZE = 1 << 17,
    MAX_BODY_SIZE = 1 << 20,

    /* Many servers close an idle connection after five seconds, and a close that crosses a send is doubt. */
    MAX_IDLE_SECONDS = 3,
};

LIST_HEAD(calls, call);

struct caller {
    struct event_base *loop;
    struct transfers *transfers;
    struct calls busy, spare;
};

/* What one use of a call has seen so far. */
struct exchange {
    observed_fn *observed;
    void *arg;
    usec not_after;
    struct message message;
    bool loopback_only;

    bool resolved; /* there was an address to connect to */
    bool sent;     /* a connection was ready for the request */
    bool withheld; /* one was ready too late */
    bool head_ended, too_large;
    size_t head_size;
    curl_off_t uploaded;
    struct buffer reply;
};

/* Kept for the next call when it is over, since setting up a handle costs more than a request. */
struct call {
    LIST_ENTRY(call) link;
    struct caller *caller;
    const struct supplier *supplier; /* whose options the handle has */
    CURL *handle;
    struct event *silence;
    struct exchange exchange;
};

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;

    struct in6_addr host;

    memcpy(&host, (const char *)address + offsetof(struct sockaddr_in6, sin6_addr), sizeof host);
    return IN6_IS_ADDR_LOOPBACK(&host) || (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

static curl_socket_t open_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *peer)
{
    struct exchange *exchange = &((struct call *)arg)->exchange;

    (void)purpose;
    exchange->resolved = true;
    if (exchange->sent || (exchange->loopback_only && !is_loopback(&peer->addr)))
        return CURL_SOCKET_BAD;
    return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}

/* libcurl has no read time-out of its own. */
static void expect_more(struct call *call)
{
    struct timeval patience = clock_timeval(call->supplier->read_timeout);

    event_add(call->silence, &patience);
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

/* libcurl takes a reply that breaks off within its head for a whole one. */
static size_t on_head_line(char *line, size_t one, size_t size, void *arg)
{
    struct call *call = arg;

    (void)one;
    if (line[0] == '\r' || line[0] == '\n') {
        long status = 0;

        curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &status);
        call->exchange.head_ended = status >= 200;
    }
    call->exchange.head_size += size;
    call->exchange.too_large = call->exchange.head_size > MAX_HEAD_SIZE;
    expect_more(call);
    return call->exchange.too_large ? CURL_WRITEFUNC_ERROR : size;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *arg)
{
    struct call *call = arg;

    (void)one;
    call->exchange.too_large = call->exchange.reply.size + size > MAX_BODY_SIZE;
    if (call->exchange.too_large)
        return CURL_WRITEFUNC_ERROR;
    buffer_add(&call->exchange.reply, bytes, size);
    expect_more(call);
    return size;
}

static usec retry_after(CURL *handle)
{
    curl_off_t seconds = 0;

    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds <= 0)
        return 0;
    return seconds < FOREVER / SECOND ? seconds * SECOND : FOREVER;
}

static void release(struct call *call)
{
    transfers_remove(call->caller->transfers, call->handle);
    event_del(call->silence);
    message_free(&call->exchange.message);
    LIST_REMOVE(call, link);
    LIST_INSERT_HEAD(&call->caller->spare, call, link);
}

static void finish(struct call *call, enum ending ending)
{
    struct exchange exchange = call->exchange; /* The callback may start the call's next use. */
    struct observation seen = { .ending = ending,
                                .sent = exchange.sent,
                                .output = buffer_span(&exchange.reply) };

    if (exchange.head_size > 0) {
        long status = 0;

        curl_easy_getinfo(call->handle, CURLINFO_RESPONSE_CODE, &status);
        seen.status = (int)status;
        seen.retry_after = retry_after(call->handle);
    }
    release(call);
    exchange.observed(exchange.arg, &seen);
    buffer_free(&exchange.reply);
}

static enum ending ending_before_request(const struct call *call, CURLcode result)
{
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
        return ENDING_DNS_FAILED;
    case CURLE_OPERATION_TIMEDOUT:
        return call->exchange.resolved ? ENDING_CONNECT_FAILED : ENDING_DNS_FAILED;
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

static enum ending ending_after_request(const struct exchange *exchange, CURLcode result)
{
    if (result == CURLE_OK && exchange->head_ended)
        return ENDING_COMPLETE;
    if (result == CURLE_OPERATION_TIMEDOUT)
        return ENDING_TIMED_OUT;
    if (exchange->too_large || result == CURLE_OUT_OF_MEMORY) /* The latter is how an endless header ends. */
        return ENDING_TOO_LARGE;
    if (exchange->head_size > 0 || result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY)
        return ENDING_TRUNCATED;
    return ENDING_DISCONNECTED;
}

static void on_transfer_ended(CURL *handle, CURLcode result)
{
    char *private = NULL;

    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &private);

    struct call *call = (void *)private;

    finish(call, call->exchange.sent ? ending_after_request(&call->exchange, result)
                                     : ending_before_request(call, result));
}

static void on_silence(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    finish(arg, ENDING_TIMED_OUT);
}

/* An option that does not take could cost a promise, so there is no going on without it. */
#define SET(handle, option, value) (curl_easy_setopt(handle, option, value) == CURLE_OK ? (void)0 : abort())

static long milliseconds(usec span)
{
    const usec longest = 24 * DAY; /* libcurl keeps these in an int */

    return span < MILLISECOND ? 1 : (long)(MIN(span, longest) / MILLISECOND);
}

static void fit_to_supplier(struct call *call, const struct supplier *supplier)
{
    CURL *handle = call->handle;

    call->supplier = supplier;
    curl_easy_reset(handle);
    SET(handle, CURLOPT_PRIVATE, call);
    SET(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    SET(handle, CURLOPT_OPENSOCKETDATA, call);
    SET(handle, CURLOPT_PREREQFUNCTION, before_request);
    SET(handle, CURLOPT_PREREQDATA, call);
    SET(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    SET(handle, CURLOPT_XFERINFODATA, call);
    SET(handle, CURLOPT_NOPROGRESS, 0L);
    SET(handle, CURLOPT_HEADERFUNCTION, on_head_line);
    SET(handle, CURLOPT_HEADERDATA, call);
    SET(handle, CURLOPT_WRITEFUNCTION, on_body);
    SET(handle, CURLOPT_WRITEDATA, call);

    SET(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    SET(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* HTTP/2 has resends of its own. */
    SET(handle, CURLOPT_PROXY, "");
    SET(handle, CURLOPT_PATH_AS_IS, 1L);
    SET(handle, CURLOPT_USERAGENT, "taskwell/" TASKWELL_VERSION);
    SET(handle, CURLOPT_NOSIGNAL, 1L);
    SET(handle, CURLOPT_QUICK_EXIT, 1L); /* Else giving up on a name waits for the resolver. */
    SET(handle, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_SECONDS);
    SET(handle, CURLOPT_CONNECTTIMEOUT_MS, milliseconds(supplier->connect_timeout));

    SET(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    SET(handle, CURLOPT_CAPATH, NULL); /* With a folder, each connection reads all the CAs again. */
    if (supplier->ca_file != NULL)
        SET(handle, CURLOPT_CAINFO, supplier->ca_file);
    SET(handle, CURLOPT_SSLCERT, supplier->client_cert);
    SET(handle, CURLOPT_SSLKEY, supplier->client_key);
    SET(handle, CURLOPT_KEYPASSWD, ""); /* Else OpenSSL asks the terminal about a locked key. */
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
        call->silence = memory_require(evtimer_new(caller->loop, on_silence, call));
    }
    LIST_INSERT_HEAD(&caller->busy, call, link);
    return call;
}

struct call *call_start(struct caller *caller, const struct call_request *request)
{
    const struct action *action = request->action;
    const struct supplier *supplier = action->supplier;
    struct call *call = take_call(caller);
    struct message *message = &call->exchange.message;

    if (call->supplier != supplier)
        fit_to_supplier(call, supplier);
    call->exchange = (struct exchange){ .observed = request->observed,
                                        .arg = request->arg,
                                        .not_after = request->not_after };
    message_compose(message, request, clock_wall());

    /* The settings judged the host by its name. This holds it to that, whatever the name resolves to. */
    call->exchange.loopback_only = supplier->loopback || (!supplier->allow_plain_http &&
                                                          strncasecmp(message->url.bytes, "https:", 6) != 0);

    SET(call->handle, CURLOPT_URL, message->url.bytes);
    SET(call->handle, CURLOPT_HTTPHEADER, message->headers);
    SET(call->handle, CURLOPT_TIMEOUT_MS, milliseconds(action->duration));
    if (action->call == CALL_SEND) {
        SET(call->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)message->body.size);
        SET(call->handle, CURLOPT_POSTFIELDS, message->body.at);
    } else {
        SET(call->handle, CURLOPT_HTTPGET, 1L);
    }
    transfers_add(caller->transfers, call->handle);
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
    caller->transfers = transfers_new(loop, on_transfer_ended);
    return caller;
}

void caller_free(struct caller *caller)
{
    while (!LIST_EMPTY(&caller->busy)) {
        buffer_free(&LIST_FIRST(&caller->busy)->exchange.reply);
        release(LIST_FIRST(&caller->busy));
    }
    for (struct call *call = LIST_FIRST(&caller->spare), *next; call != NULL; call = next) {
        next = LIST_NEXT(call, link);
        curl_easy_cleanup(call->handle);
        event_free(call->silence);
        free(call);
    }
    transfers_free(caller->transfers);
    free(caller);
}
