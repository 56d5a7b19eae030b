/* support/socket.c - the sockets of client.h, and free ports. */
#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/client.h"
#include "test/support/stage.h"

static const int on = 1;

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){ AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) }, { 0 } };
}

static int socket_new(void)
{
    int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (made < 0)
        abort(); /* The proxy's thread comes here too, and only the test's own may assert. */
    return made;
}

static int local_port(int socket)
{
    struct sockaddr_in address = { 0 };

    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    return ntohs(address.sin_port);
}

static int socket_bind(void)
{
    struct sockaddr_in address = loopback(0);
    int bound = socket_new();

    setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    require(bind(bound, (struct sockaddr *)&address, sizeof address) == 0, "no free port: %s",
            strerror(errno));
    return bound;
}

/* The socket stays bound, so the kernel gives its port to nobody who does not ask for it by number. */
int free_port(void)
{
    return local_port(socket_bind());
}

int socket_listen(int *port)
{
    int listener = socket_bind();

    require(listen(listener, SOMAXCONN) == 0, "could not listen: %s", strerror(errno));
    *port = local_port(listener);
    return listener;
}

int socket_try(int port)
{
    struct sockaddr_in address = loopback(port);
    struct timeval patience = clock_timeval(PATIENCE);
    int connection = socket_new();

    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return connection;
    close(connection);
    return -1;
}

int socket_to(int port)
{
    int connection = socket_try(port);

    require(connection >= 0, "could not connect to port %d", port);
    return connection;
}

/* The inode of the server's end of a connection. It is 0 until a process has accepted it. */
static unsigned long far_end_inode(int server_port, int connection)
{
    enum { FIELDS_BEFORE_INODE = 9 };
    unsigned address = htonl(INADDR_LOOPBACK);
    const char *ends = text("%08X:%04X %08X:%04X 01", address, server_port, address, local_port(connection));
    FILE *table = memory_require(fopen("/proc/net/tcp", "re"));
    char line[256];
    unsigned long inode = 0;

    while (fgets(line, sizeof line, table) != NULL) {
        if (!contains(line, ends))
            continue;
        const char *field = line;
        for (int i = 0; i < FIELDS_BEFORE_INODE; i++) {
            field += strspn(field, " ");
            field += strcspn(field, " ");
        }
        inode = strtoul(field, NULL, 10);
        break;
    }
    fclose(table);
    return inode;
}

static bool holds_socket(pid_t pid, unsigned long inode)
{
    const char *wanted = text("socket:[%lu]", inode);
    glob_t descriptors;
    bool found = false;

    if (glob(text("/proc/%d/fd/*", pid), GLOB_NOSORT, NULL, &descriptors) == 0)
        for (size_t i = 0; i < descriptors.gl_pathc && !found; i++) {
            char target[64] = "";

            found = readlink(descriptors.gl_pathv[i], target, sizeof target - 1) > 0 && same(target, wanted);
        }
    globfree(&descriptors);
    return found;
}

/* The kernel picks the worker, so connect until it picks this one. */
int socket_to_worker(const struct daemon *daemon, pid_t worker)
{
    for (usec deadline = clock_monotonic() + PATIENCE; clock_monotonic() < deadline;) {
        int connection = socket_to(daemon->port);

        http_write(connection, (struct request){ .path = "/healthz" });
        if (socket_is_readable(connection, SECOND) && http_read(connection)->status == 200 &&
            holds_socket(worker, far_end_inode(daemon->port, connection)))
            return connection;
        close(connection);
    }
    give_up("no connection reached worker %d", worker);
}

bool socket_send(int socket, const void *bytes, size_t size)
{
    for (const char *rest = bytes; size > 0;) {
        ssize_t sent = send(socket, rest, size, MSG_NOSIGNAL);

        require(sent >= 0 || errno != EAGAIN, "the peer stopped reading");
        if (sent < 0)
            return false;
        rest += sent;
        size -= (size_t)sent;
    }
    return true;
}

bool socket_say(int socket, const char *string)
{
    return socket_send(socket, string, strlen(string));
}

bool socket_is_readable(int socket, usec within)
{
    return poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, (int)(within / MILLISECOND)) > 0;
}

size_t socket_receive(int socket, void *bytes, size_t room, int flags)
{
    ssize_t size = recv(socket, bytes, room, flags);

    require(size >= 0 || errno != EAGAIN, "no answer came in time");
    return size < 0 ? 0 : (size_t)size;
}

const char *socket_drain(int socket)
{
    struct buffer all = { 0 };
    char piece[16384];

    for (size_t size; (size = socket_receive(socket, piece, sizeof piece, 0)) > 0;)
        buffer_add(&all, piece, size);
    return keep(buffer_take(&all));
}
