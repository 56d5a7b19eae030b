/* The supplier that benchmarks deliver to. It listens on loopback, for HTTP and for HTTPS.
 *
 *   POST /orders              201 with a confirmation, after DELAY_MS; 400 without a key or order_id
 *   POST /orders?delay_ms=N   the same, N milliseconds later
 *   POST /orders?call_back=N  202, and then the confirmation as a signed callback to that loopback port
 *   POST /token               an OAuth access token
 *   GET  /count               requests, distinct keys, and of the orders whose order_id is "timed", their
 *                             number and CLOCK_MONOTONIC at the latest arrival
 *   POST /hold                withholds the answers to /orders, so that a backlog builds up
 *   POST /release             sends the withheld answers and carries on */
#include <arpa/inet.h>
#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <openssl/hmac.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEY_SLOTS (1U << 24)
#define MAX_HELD 65536
#define CALLERS 64
#define CALLBACK_SECRET "only-for-benchmarks-on-loopback"

static struct event_base *base;
static uint64_t key_hashes[KEY_SLOTS];
static struct evhttp_request *held[MAX_HELD];
static size_t held_count;
static bool holding;
static long long requests, distinct, timed, last_ns;
static long usual_delay_ms;

/* Keys are remembered by their 64-bit FNV-1a hash. */
static void note_key(const char *key)
{
    uint64_t hash = 0xcbf29ce484222325U;

    for (; *key != '\0'; key++)
        hash = (hash ^ (unsigned char)*key) * 0x100000001b3U;
    hash += hash == 0;

    size_t slot = (hash ^ hash >> 32) % KEY_SLOTS;
    while (key_hashes[slot] != 0 && key_hashes[slot] != hash)
        slot = (slot + 1) % KEY_SLOTS;
    if (key_hashes[slot] == 0 && ++distinct > KEY_SLOTS / 4 * 3)
        errx(1, "too many keys to remember");
    key_hashes[slot] = hash;
}

static void reply(struct evhttp_request *request, int status)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "application/json");
    evhttp_send_reply(request, status, NULL, NULL);
}

static void on_delay_over(evutil_socket_t unused, short events, void *request)
{
    (void)unused, (void)events;
    reply(request, 201);
}

struct callback {
    uint16_t port;
    char body[2048];
};

static void call_back(struct callback *callback);

static void on_called_back(struct evhttp_request *answer, void *callback)
{
    if (answer != NULL && evhttp_request_get_response_code(answer) == 503)
        call_back(callback);
    else
        free(callback);
}

static void sign(struct evkeyvalq *headers, const char *body)
{
    char stamp[24], message[sizeof(struct callback) + sizeof stamp], signature[64] = "v1,";
    unsigned char mac[32];

    snprintf(stamp, sizeof stamp, "%lld", (long long)time(NULL));
    snprintf(message, sizeof message, "m.%s.%s", stamp, body);
    HMAC(EVP_sha256(), CALLBACK_SECRET, strlen(CALLBACK_SECRET), (unsigned char *)message, strlen(message),
         mac, NULL);
    EVP_EncodeBlock((unsigned char *)signature + strlen(signature), mac, sizeof mac);
    evhttp_add_header(headers, "webhook-id", "m");
    evhttp_add_header(headers, "webhook-timestamp", stamp);
    evhttp_add_header(headers, "webhook-signature", signature);
}

static void call_back(struct callback *callback)
{
    static struct evhttp_connection *callers[CALLERS];
    static size_t calls;
    struct evhttp_connection **caller = &callers[calls++ % CALLERS];
    struct evhttp_request *request = evhttp_request_new(on_called_back, callback);

    if (*caller == NULL)
        *caller = evhttp_connection_base_new(base, NULL, "127.0.0.1", callback->port);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Host", "127.0.0.1");
    sign(evhttp_request_get_output_headers(request), callback->body);
    evbuffer_add(evhttp_request_get_output_buffer(request), callback->body, strlen(callback->body));
    evhttp_make_request(*caller, request, EVHTTP_REQ_POST, "/callbacks/sink");
}

static void acknowledge(struct evhttp_request *request, long port)
{
    struct callback *callback = calloc(1, sizeof *callback);

    if (callback == NULL)
        err(1, "could not keep a callback");
    callback->port = (uint16_t)port;
    evbuffer_remove(evhttp_request_get_output_buffer(request), callback->body, sizeof callback->body - 1);
    reply(request, 202);
    call_back(callback);
}

static void on_token(struct evhttp_request *request, void *unused)
{
    (void)unused;
    evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                        "{\"access_token\":\"for-the-sink\",\"expires_in\":3600}");
    reply(request, 200);
}

static void confirm(struct evhttp_request *request)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    const char *value = query != NULL ? strchr(query, '=') : NULL;
    long ms = value != NULL ? strtol(value + 1, NULL, 10) : usual_delay_ms;

    if (value != NULL && strstr(query, "call_back=") == query) {
        acknowledge(request, strtol(value + 1, NULL, 10));
    } else if (holding && held_count < MAX_HELD) {
        held[held_count++] = request;
    } else if (ms > 0) {
        struct timeval pause = { .tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000 };

        event_base_once(base, -1, EV_TIMEOUT, on_delay_over, request, &pause);
    } else {
        reply(request, 201);
    }
}

static void on_order(struct evhttp_request *request, void *unused)
{
    struct timespec now;
    char start[1024];

    (void)unused;
    clock_gettime(CLOCK_MONOTONIC, &now);
    ev_ssize_t size = evbuffer_copyout(evhttp_request_get_input_buffer(request), start, sizeof start - 1);
    start[size > 0 ? size : 0] = '\0';

    const char *key = evhttp_find_header(evhttp_request_get_input_headers(request), "Idempotency-Key");
    const char *field = strstr(start, "\"order_id\"");
    const char *quote = field != NULL ? strchr(field + strlen("\"order_id\""), '"') : NULL;
    if (key == NULL || quote == NULL) {
        reply(request, 400);
        return;
    }

    requests++;
    note_key(key);
    if (strncmp(quote, "\"timed\"", strlen("\"timed\"")) == 0) {
        timed++;
        last_ns = now.tv_sec * 1000000000LL + now.tv_nsec;
    }
    evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                        "{\"status\":\"confirmed\",\"order_id\":\"%.*s\","
                        "\"idempotency_key\":\"%s\",\"supplier_order_id\":\"S-%lld\"}",
                        (int)strcspn(quote + 1, "\""), quote + 1, key, requests);
    confirm(request);
}

static void on_count(struct evhttp_request *request, void *unused)
{
    (void)unused;
    evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                        "{\"requests\":%lld,\"distinct\":%lld,\"timed\":%lld,\"last_ns\":%lld}\n", requests,
                        distinct, timed, last_ns);
    reply(request, 200);
}

static void on_hold(struct evhttp_request *request, void *unused)
{
    holding = true;
    on_count(request, unused);
}

static void on_release(struct evhttp_request *request, void *unused)
{
    holding = false;
    while (held_count > 0)
        reply(held[--held_count], 201);
    on_count(request, unused);
}

static struct bufferevent *accept_tls(struct event_base *loop, void *tls)
{
    return bufferevent_openssl_socket_new(loop, -1, SSL_new(tls), BUFFEREVENT_SSL_ACCEPTING,
                                          BEV_OPT_CLOSE_ON_FREE);
}

static struct evhttp *serve(const char *port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct evconnlistener *listener = evconnlistener_new_bind(base, NULL, NULL, LEV_OPT_REUSEABLE, 4096,
                                                              (struct sockaddr *)&address, sizeof address);
    struct evhttp *http = evhttp_new(base);
    int on = 1;

    if (listener == NULL)
        err(1, "could not listen on port %s", port);
    /* Accepted sockets inherit this. */
    setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    evhttp_bind_listener(http, listener);
    evhttp_set_timeout(http, 3600);
    evhttp_set_cb(http, "/orders", on_order, NULL);
    evhttp_set_cb(http, "/token", on_token, NULL);
    evhttp_set_cb(http, "/count", on_count, NULL);
    evhttp_set_cb(http, "/hold", on_hold, NULL);
    evhttp_set_cb(http, "/release", on_release, NULL);
    return http;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: sink HTTP_PORT HTTPS_PORT CERTIFICATE_AND_KEY DELAY_MS");
    usual_delay_ms = strtol(argv[4], NULL, 10);

    SSL_CTX *tls = SSL_CTX_new(TLS_server_method());
    if (SSL_CTX_use_certificate_chain_file(tls, argv[3]) != 1 ||
        SSL_CTX_use_PrivateKey_file(tls, argv[3], SSL_FILETYPE_PEM) != 1)
        errx(1, "could not use the certificate and key in \"%s\"", argv[3]);

    signal(SIGPIPE, SIG_IGN);
    base = event_base_new();
    serve(argv[1]);
    evhttp_set_bevcb(serve(argv[2]), accept_tls, tls);
    return event_base_dispatch(base);
}
