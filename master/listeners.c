#include "master/listeners.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct socket_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    socklen_t size;
};

/* IPv4 wins where a name has both, because `localhost` is usually expected to mean 127.0.0.1. */
static bool resolve(const char *listen, struct socket_address *address, struct problem *problem)
{
    const char *colon = strrchr(listen, ':');
    if (colon == NULL)
        return problem_say(problem, "address \"%s\" has no port", listen);

    size_t brackets = listen[0] == '[' && colon > listen + 1;
    char *host = span_copy((struct span){ listen + brackets, (size_t)(colon - listen) - 2 * brackets });
    struct addrinfo wanted = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE | AI_NUMERICSERV }, *found;
    int error = getaddrinfo(*host ? host : NULL, colon + 1, &wanted, &found);

    free(host);
    if (error != 0)
        return problem_say(problem, "could not resolve address \"%s\": %s", listen, gai_strerror(error));

    const struct addrinfo *best = found;
    for (const struct addrinfo *other = found->ai_next; other != NULL; other = other->ai_next)
        if (other->ai_family == AF_INET && best->ai_family != AF_INET)
            best = other;
    memcpy(&address->v6, best->ai_addr, best->ai_addrlen);
    address->size = best->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

static bool turn_on(int fd, int level, int option)
{
    return setsockopt(fd, level, option, &(int){ 1 }, sizeof(int)) == 0;
}

/* The first socket binds before it allows sharing. Otherwise it would join another daemon on the port. */
static bool listen_on(int fd, struct socket_address *address, bool first)
{
    return turn_on(fd, SOL_SOCKET, SO_REUSEADDR) && turn_on(fd, IPPROTO_TCP, TCP_NODELAY) &&
           (first || turn_on(fd, SOL_SOCKET, SO_REUSEPORT)) && bind(fd, &address->any, address->size) == 0 &&
           turn_on(fd, SOL_SOCKET, SO_REUSEPORT) && listen(fd, SOMAXCONN) == 0 &&
           getsockname(fd, &address->any, &address->size) == 0;
}

static char *address_of(const struct socket_address *address)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getnameinfo(&address->any, address->size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return string_format(address->any.sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static bool is_loopback(const struct socket_address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool listeners_open(struct listeners *listeners, const char *listen, size_t count, struct problem *problem)
{
    struct socket_address address = { 0 };

    if (!resolve(listen, &address, problem))
        return false;
    listeners->fds = memory_new(count, sizeof *listeners->fds);
    while (listeners->count < count) {
        int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        if (fd >= 0)
            listeners->fds[listeners->count++] = fd;
        if (fd < 0 || !listen_on(fd, &address, listeners->count == 1)) {
            bool taken = errno == EADDRINUSE;
            problem_say(problem, "could not listen on address \"%s\": %s", listen, strerror(errno));
            return problem_hint(problem, taken
                                             ? "Stop whatever holds that port, or pick another with --listen."
                                             : "Pick another address with --listen.");
        }
    }
    listeners->address = address_of(&address);
    listeners->loopback = is_loopback(&address);
    return true;
}

int listeners_keep_one(const struct listeners *listeners, size_t position)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (i != position)
            close(listeners->fds[i]);
    return listeners->fds[position];
}

void listeners_close(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        close(listeners->fds[i]);
    free(listeners->fds);
    free(listeners->address);
    *listeners = (struct listeners){ 0 };
}
