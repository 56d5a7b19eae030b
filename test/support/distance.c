/* A thread for each connection. They live until their peer leaves or the test's process ends. */
#include "test/support/distance.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/client.h"
#include "test/support/stage.h"

struct relay {
    int socket; /* the listener, or a client */
    int server_port;
    usec delay;
};

static bool pass_on(const struct pollfd *from, int to, usec delay)
{
    char piece[65536];

    if (from->revents == 0)
        return true;
    usleep((useconds_t)delay);
    ssize_t size = recv(from->fd, piece, sizeof piece, 0);
    return size > 0 && send(to, piece, (size_t)size, MSG_NOSIGNAL) == size;
}

static void *serve_client(void *arg)
{
    struct relay *relay = arg;
    int client = relay->socket, server = socket_try(relay->server_port);
    struct pollfd ends[] = { { .fd = client, .events = POLLIN }, { .fd = server, .events = POLLIN } };

    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    while (server >= 0 && poll(ends, 2, -1) > 0 && pass_on(&ends[0], server, 0) &&
           pass_on(&ends[1], client, relay->delay))
        continue;
    close(client);
    if (server >= 0)
        close(server);
    free(relay);
    return NULL;
}

static void run_apart(void *(*job)(void *), struct relay relay)
{
    struct relay *own = memory_new(1, sizeof *own);
    pthread_t thread;

    *own = relay;
    if (pthread_create(&thread, NULL, job, own) != 0)
        abort();
    pthread_detach(thread);
}

static void *accept_clients(void *arg)
{
    struct relay *relay = arg;

    for (int client; (client = accept4(relay->socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        run_apart(serve_client, (struct relay){ client, relay->server_port, relay->delay });
    free(relay);
    return NULL;
}

void database_move_away(struct database *database, usec round_trip)
{
    int server_port = database->url_port;

    run_apart(accept_clients, (struct relay){ socket_listen(&database->url_port), server_port, round_trip });
    database->url = postgres_url(database->url_port, database->name);
}
