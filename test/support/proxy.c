/* One thread relays PostgreSQL's messages whole. It counts the client's Syncs and the server's ReadyForQuery
 * answers to them, and so knows where the transaction that carries the marker begins and ends. */
#include "test/support/proxy.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/client.h"
#include "test/support/stage.h"

enum { LINKS_MAX = 128, TICK_MS = 10 };

/* One end of a link, and what came from it. */
struct end {
    int socket;           /* -1 once closed */
    SSL *tls;             /* NULL in plain text */
    struct buffer unread; /* less than a whole message */
    struct buffer passing;
    struct buffer held;
    int transactions; /* that it has closed: by Sync or Query, or by ReadyForQuery */
};

struct link {
    struct end client, server;
    int trapped; /* the number of the transaction with the marker, or 0 */
};

struct proxy {
    pthread_t thread;
    pthread_mutex_t lock;
    int listener, server_port, transactions;
    SSL_CTX *tls; /* NULL in plain text */
    struct link links[LINKS_MAX];
    size_t link_count;
    enum trap trap;
    const char *marker; /* NULL unless armed */
    bool sprung, clear, released, down, stopping;
    struct proxy *next;
};

static struct proxy *proxies;

static bool holds_statement(enum trap trap)
{
    return trap != CUT_AFTER_COMMIT && trap != HOLD_AFTER_COMMIT;
}

static void hang_up(struct end *end)
{
    if (end->socket >= 0)
        close(end->socket);
    SSL_free(end->tls);
    end->socket = -1;
    end->tls = NULL;
}

static ssize_t receive(const struct end *from, char *bytes, size_t room)
{
    return from->tls ? SSL_read(from->tls, bytes, (int)room) : recv(from->socket, bytes, room, 0);
}

static ssize_t transmit(const struct end *to, const struct buffer *bytes)
{
    return to->tls ? SSL_write(to->tls, bytes->bytes, (int)bytes->size)
                   : send(to->socket, bytes->bytes, bytes->size, MSG_NOSIGNAL);
}

static void pass_on(struct buffer *bytes, struct end *to)
{
    if (bytes->size > 0 && to->socket >= 0 && transmit(to, bytes) <= 0)
        hang_up(to);
    buffer_free(bytes);
}

/* Absent until all of it has come. A client's first message has no type. */
static struct span next_message(const struct buffer *bytes, size_t from, bool typed)
{
    uint32_t length;

    if (bytes->size - from < typed + sizeof length)
        return (struct span){ 0 };
    memcpy(&length, bytes->bytes + from + typed, sizeof length);
    size_t size = typed + (size_t)ntohl(length);
    return bytes->size - from < size ? (struct span){ 0 } : (struct span){ bytes->bytes + from, size };
}

/* Both say whether the message is to be held. */
static bool note_from_client(struct proxy *proxy, struct link *link, struct span message)
{
    if (proxy->marker != NULL && memmem(message.at, message.size, proxy->marker, strlen(proxy->marker))) {
        proxy->marker = NULL;
        link->trapped = link->client.transactions + 1;
    }
    link->client.transactions += link->client.transactions == 0 || *message.at == 'S' || *message.at == 'Q';
    return link->trapped && holds_statement(proxy->trap);
}

static bool note_from_server(struct proxy *proxy, struct link *link, struct span message)
{
    bool held =
        link->trapped && !holds_statement(proxy->trap) && link->server.transactions + 1 >= link->trapped;

    link->server.transactions += *message.at == 'Z';
    proxy->transactions += *message.at == 'Z';
    return held;
}

static void relay(struct proxy *proxy, struct link *link, struct end *from, struct end *to)
{
    bool is_client = from == &link->client, amid_rows = true;
    struct buffer rest = { 0 };
    char piece[65536];
    ssize_t size = receive(from, piece, sizeof piece);
    size_t taken = 0;

    if (size <= 0) {
        hang_up(from);
        return;
    }
    buffer_add(&from->unread, piece, (size_t)size);
    for (struct span message;
         (message = next_message(&from->unread, taken, !is_client || from->transactions > 0)).at != NULL;
         taken += message.size) {
        bool held =
            is_client ? note_from_client(proxy, link, message) : note_from_server(proxy, link, message);

        buffer_add_span(held ? &from->held : &from->passing, message);
        amid_rows = *message.at == 'D';
    }
    buffer_add(&rest, from->unread.bytes + taken, from->unread.size - taken);
    buffer_free(&from->unread);
    from->unread = rest;
    if (to->tls == NULL || !amid_rows)
        pass_on(&from->passing, to);
}

static void work_trap(struct proxy *proxy, struct link *link)
{
    const struct end *watched = holds_statement(proxy->trap) ? &link->client : &link->server;

    if (watched->transactions < link->trapped)
        return;
    proxy->sprung = true;
    if (proxy->trap != HOLD_BEFORE_COMMIT && proxy->trap != HOLD_AFTER_COMMIT)
        hang_up(&link->client);
    if (proxy->trap == CUT_BEFORE_COMMIT || proxy->trap == CUT_AFTER_COMMIT)
        hang_up(&link->server);
    if (proxy->released) {
        pass_on(&link->client.held, &link->server);
        pass_on(&link->server.held, &link->client);
        if (link->server.transactions >= link->trapped)
            link->trapped = 0;
    }
}

/* A trapped statement outlives its client, as one in the network would. */
static bool is_over(const struct proxy *proxy, const struct link *link)
{
    return proxy->down || proxy->stopping || link->server.socket < 0 ||
           (link->client.socket < 0 && !link->trapped);
}

static void close_end(struct end *end)
{
    hang_up(end);
    buffer_free(&end->unread);
    buffer_free(&end->passing);
    buffer_free(&end->held);
}

/* The client asks in eight bytes whether it may begin. */
static void begin_tls(struct end *client, SSL_CTX *context)
{
    char request[8];

    client->tls = memory_require(SSL_new(context));
    if (recv(client->socket, request, sizeof request, MSG_WAITALL) != sizeof request ||
        send(client->socket, "S", 1, MSG_NOSIGNAL) != 1 || SSL_set_fd(client->tls, client->socket) != 1 ||
        SSL_accept(client->tls) != 1)
        hang_up(client);
}

static void accept_link(struct proxy *proxy)
{
    int client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC);

    if (client < 0)
        return;
    if (proxy->link_count == LINKS_MAX)
        abort();
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    proxy->links[proxy->link_count++] = (struct link){
        .client.socket = client,
        .server.socket = proxy->down ? -1 : socket_try(proxy->server_port),
    };
    if (proxy->tls != NULL)
        begin_tls(&proxy->links[proxy->link_count - 1].client, proxy->tls);
}

/* False once it has stopped. Only this thread touches the links, so it may poll them without the lock. */
static bool turn(struct proxy *proxy)
{
    struct pollfd watched[2 * LINKS_MAX + 1];
    size_t count = proxy->link_count;

    for (size_t i = 0; i < count; i++) {
        watched[2 * i] = (struct pollfd){ .fd = proxy->links[i].client.socket, .events = POLLIN };
        watched[2 * i + 1] = (struct pollfd){ .fd = proxy->links[i].server.socket, .events = POLLIN };
    }
    watched[2 * count] = (struct pollfd){ .fd = proxy->listener, .events = POLLIN };
    poll(watched, 2 * count + 1, TICK_MS);

    pthread_mutex_lock(&proxy->lock);
    proxy->clear = proxy->sprung;
    for (size_t i = count; i-- > 0;) {
        struct link *link = &proxy->links[i];

        if (watched[2 * i].revents && !proxy->down)
            relay(proxy, link, &link->client, &link->server);
        if (watched[2 * i + 1].revents && !proxy->down)
            relay(proxy, link, &link->server, &link->client);
        if (link->trapped)
            work_trap(proxy, link);
        proxy->clear &= !link->trapped;
        if (is_over(proxy, link)) {
            close_end(&link->client);
            close_end(&link->server);
            *link = proxy->links[--proxy->link_count];
        }
    }
    bool goes_on = !proxy->stopping;
    if (goes_on && watched[2 * count].revents)
        accept_link(proxy);
    pthread_mutex_unlock(&proxy->lock);
    return goes_on;
}

static void *serve(void *proxy)
{
    while (turn(proxy))
        continue;
    return NULL;
}

static struct proxy *start(struct database *database, SSL_CTX *tls)
{
    struct proxy *proxy = keep(memory_new(1, sizeof *proxy));

    proxy->tls = tls;
    proxy->server_port = database->url_port;
    proxy->listener = socket_listen(&database->url_port);
    database->url = postgres_url(database->url_port, database->name);
    pthread_mutex_init(&proxy->lock, NULL);
    require(pthread_create(&proxy->thread, NULL, serve, proxy) == 0, "could not start the proxy");
    proxy->next = proxies;
    return proxies = proxy;
}

struct proxy *proxy_start(struct database *database)
{
    return start(database, NULL);
}

struct proxy *proxy_start_tls(struct database *database)
{
    const char *identity = scratch("proxy.pem");
    SSL_CTX *tls = memory_require(SSL_CTX_new(TLS_server_method()));

    assert_exit(run_program(ARGS("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                                 "/CN=proxy", "-keyout", identity, "-out", identity),
                            NULL),
                0);
    require(SSL_CTX_use_certificate_file(tls, identity, SSL_FILETYPE_PEM) == 1 &&
                SSL_CTX_use_PrivateKey_file(tls, identity, SSL_FILETYPE_PEM) == 1,
            "could not read %s", identity);
    struct proxy *proxy = start(database, tls);

    database->url = text("%s&sslmode=require", database->url); /* The last one counts. */
    return proxy;
}

int proxy_transactions(struct proxy *proxy)
{
    pthread_mutex_lock(&proxy->lock);
    int transactions = proxy->transactions;
    pthread_mutex_unlock(&proxy->lock);
    return transactions;
}

void proxy_arm(struct proxy *proxy, enum trap trap, const char *marker)
{
    pthread_mutex_lock(&proxy->lock);
    proxy->trap = trap;
    proxy->marker = marker;
    proxy->sprung = proxy->clear = proxy->released = false;
    pthread_mutex_unlock(&proxy->lock);
}

static bool read_flag(struct proxy *proxy, const bool *flag)
{
    pthread_mutex_lock(&proxy->lock);
    bool value = *flag;
    pthread_mutex_unlock(&proxy->lock);
    return value;
}

bool proxy_has_sprung(struct proxy *proxy)
{
    return read_flag(proxy, &proxy->sprung);
}

bool proxy_is_clear(struct proxy *proxy)
{
    return read_flag(proxy, &proxy->clear);
}

static void set_flag(struct proxy *proxy, bool *flag, bool value)
{
    pthread_mutex_lock(&proxy->lock);
    *flag = value;
    pthread_mutex_unlock(&proxy->lock);
}

void proxy_release(struct proxy *proxy)
{
    set_flag(proxy, &proxy->released, true);
}

void proxy_set_down(struct proxy *proxy, bool down)
{
    set_flag(proxy, &proxy->down, down);
}

void proxies_stop(void)
{
    for (struct proxy *proxy = proxies; proxy != NULL; proxy = proxy->next) {
        set_flag(proxy, &proxy->stopping, true);
        pthread_join(proxy->thread, NULL);
        SSL_CTX_free(proxy->tls);
    }
}
