/* A thread for each connection. They live until their peer leaves or the test's process ends. */
#include "test/support/mock.h"

#include <arpa/inet.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/process.h"
#include "test/support/stage.h"

enum { MOCK_ROOM = 256 };

struct server {
    struct mock mock;
    int listener;
    SSL_CTX *tls;
    atomic_int connections;

    pthread_mutex_t lock;
    struct mock_answer answers[MOCK_ROOM];
    struct mock_answer (*answer_with)(const char *request);
    char *requests[MOCK_ROOM];
    int answer_count, answers_given, request_count;
};

struct peer {
    struct server *server;
    int socket;
    SSL *tls;
};

static bool put(const struct peer *peer, const char *bytes, size_t size)
{
    if (size == 0)
        return true;
    return (peer->tls ? SSL_write(peer->tls, bytes, (int)size) : write(peer->socket, bytes, size)) > 0;
}

static bool is_whole(const struct buffer *request)
{
    const char *head = buffer_span(request).at, *end = strstr(head, "\r\n\r\n");
    const char *length = end ? strstr(head, "\r\nContent-Length:") : NULL;
    size_t body = length && length < end ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;

    return end != NULL && request->size >= (size_t)(end + 4 - head) + body;
}

static bool read_request(const struct peer *peer, struct buffer *request)
{
    char piece[16384];

    while (!is_whole(request)) {
        ssize_t size =
            peer->tls ? SSL_read(peer->tls, piece, sizeof piece) : read(peer->socket, piece, sizeof piece);

        if (size <= 0)
            return false;
        buffer_add(request, piece, (size_t)size);
    }
    return true;
}

static struct mock_answer take_answer(struct server *server, struct buffer *request)
{
    pthread_mutex_lock(&server->lock);
    if (server->answers_given < server->answer_count)
        server->answers_given++;

    struct mock_answer answer = server->answers[server->answers_given > 0 ? server->answers_given - 1 : 0];
    if (server->answer_with != NULL)
        answer = server->answer_with(request->bytes);
    if (server->request_count < MOCK_ROOM)
        server->requests[server->request_count++] = buffer_take(request);
    pthread_mutex_unlock(&server->lock);
    buffer_free(request);
    return answer;
}

static void relay(int near, int port)
{
    int far = socket_try(port);
    struct pollfd ends[] = { { .fd = near, .events = POLLIN }, { .fd = far, .events = POLLIN } };
    char piece[16384];

    while (far >= 0 && poll(ends, 2, -1) > 0) {
        int from = ends[0].revents != 0 ? 0 : 1;
        ssize_t size = read(ends[from].fd, piece, sizeof piece);

        if (size <= 0 || !socket_send(ends[1 - from].fd, piece, (size_t)size))
            break;
    }
    if (far >= 0)
        close(far);
}

/* False once the connection is over. */
static bool give(const struct peer *peer, struct mock_answer answer)
{
    bool open = put(peer, answer.bytes, answer.size ? answer.size : span_of(answer.bytes).size);

    while (open && answer.forever != NULL) {
        usleep((useconds_t)answer.pause);
        open = put(peer, answer.forever, strlen(answer.forever));
    }
    if (answer.then == THEN_TUNNEL)
        relay(peer->socket, answer.tunnel_to);
    if (answer.then == THEN_RESET)
        setsockopt(peer->socket, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
                   sizeof(struct linger));
    return open && answer.then == THEN_WAIT;
}

static void *serve_peer(void *arg)
{
    struct peer *peer = arg;
    struct buffer request = { 0 };
    bool open = true;

    if (peer->server->tls != NULL) {
        peer->tls = memory_require(SSL_new(peer->server->tls));
        open = SSL_set_fd(peer->tls, peer->socket) == 1 && SSL_accept(peer->tls) == 1;
    }
    while (open && read_request(peer, &request))
        open = give(peer, take_answer(peer->server, &request));
    buffer_free(&request);
    SSL_free(peer->tls);
    close(peer->socket);
    peer->server->connections--;
    free(peer);
    return NULL;
}

static void run_apart(void *(*job)(void *), void *arg)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, job, arg) != 0)
        abort();
    pthread_detach(thread);
}

static void *accept_peers(void *arg)
{
    struct server *server = arg;

    for (int socket; (socket = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        struct peer *peer = memory_new(1, sizeof *peer);

        *peer = (struct peer){ .server = server, .socket = socket };
        server->connections++;
        run_apart(serve_peer, peer);
    }
    return NULL;
}

static struct mock *start(SSL_CTX *tls)
{
    struct server *server = keep(memory_new(1, sizeof *server));
    int port;

    server->listener = socket_listen(&port);
    server->mock = (struct mock){ port, text("%s:%d", tls ? "https://localhost" : "http://127.0.0.1", port) };
    server->tls = tls;
    pthread_mutex_init(&server->lock, NULL);
    run_apart(accept_peers, server);
    return &server->mock;
}

struct mock *mock_start(void)
{
    return start(NULL);
}

struct mock *mock_start_tls(const char *certificate, const char *key, const char *client_ca)
{
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL); /* Threads may still be using it then. */

    SSL_CTX *tls = memory_require(SSL_CTX_new(TLS_server_method()));

    cr_assert(SSL_CTX_use_certificate_chain_file(tls, certificate) == 1);
    cr_assert(SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM) == 1);
    if (client_ca != NULL) {
        cr_assert(SSL_CTX_load_verify_file(tls, client_ca) == 1);
        SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
        SSL_CTX_set_num_tickets(tls, 0);
    }
    return start(tls);
}

void mock_add_answer(struct mock *mock, struct mock_answer answer)
{
    struct server *server = (struct server *)mock;

    cr_assert(server->answer_count < MOCK_ROOM);
    pthread_mutex_lock(&server->lock);
    server->answers[server->answer_count++] = answer;
    pthread_mutex_unlock(&server->lock);
}

void mock_reply(struct mock *mock, int status, const char *body)
{
    mock_add(mock, .bytes = text("HTTP/1.1 %d Mock\r\nContent-Length: %zu\r\n\r\n%s", status, strlen(body),
                                 quoted(body)));
}

void mock_answer_with(struct mock *mock, struct mock_answer (*answer)(const char *request))
{
    struct server *server = (struct server *)mock;

    pthread_mutex_lock(&server->lock);
    server->answer_with = answer;
    pthread_mutex_unlock(&server->lock);
}

int mock_count(struct mock *mock)
{
    struct server *server = (struct server *)mock;

    pthread_mutex_lock(&server->lock);
    int count = server->request_count;
    pthread_mutex_unlock(&server->lock);
    return count;
}

int mock_connections(struct mock *mock)
{
    return ((struct server *)mock)->connections;
}

const char *mock_request(struct mock *mock, int index)
{
    cr_assert(index < mock_count(mock), "the mock has had no request %d", index);
    return ((struct server *)mock)->requests[index];
}

const char *body_in(const char *request)
{
    return strstr(request, "\r\n\r\n") + 4;
}

const char *make_certificate(const char *name, const char *host)
{
    const char *key = scratch(text("%s.key", name)), *certificate = scratch(text("%s.pem", name));

    assert_exit(
        run_program(ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                         "-nodes", "-subj", text("/CN=%s", name), "-addext",
                         text("subjectAltName=DNS:%s", host), "-keyout", key, "-out", certificate),
                    NULL),
        0);
    chmod(key, 0644);
    return certificate;
}
