#include "store/dial.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

struct dial {
    char *url, *application_name;
    int reply;
};

static void dial_free(struct dial *dial)
{
    close(dial->reply);
    free(dial->url);
    free(dial->application_name);
    free(dial);
}

static void *connect_and_reply(void *arg)
{
    struct dial *dial = arg;

    /* The URL overrides what stands before it, and what follows overrides the URL. */
    const char *names[] = { "connect_timeout",           "target_session_attrs",
                            "keepalives_idle",           "tcp_user_timeout",
                            "fallback_application_name", "dbname",
                            "client_encoding",           NULL };
    const char *values[] = {
        "2", "read-write", "10", "10000", dial->application_name, dial->url, "UTF8", NULL
    };
    void *connection = memory_require(PQconnectdbParams(names, values, true));

    if (send(dial->reply, &connection, sizeof connection, MSG_NOSIGNAL) < 0)
        PQfinish(connection);
    dial_free(dial);
    return NULL;
}

int dial_start(const char *url, const char *application_name)
{
    int ends[2];
    pthread_t thread;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    struct dial *dial = memory_new(1, sizeof *dial);
    *dial = (struct dial){ string_copy(url), string_copy(application_name), ends[1] };
    if (pthread_create(&thread, NULL, connect_and_reply, dial) != 0) {
        dial_free(dial);
        close(ends[0]);
        return -1;
    }
    pthread_detach(thread);
    return ends[0];
}

PGconn *dial_finish(int descriptor)
{
    void *connection = NULL;

    /* From here on the thread's send fails, so exactly one side owns the connection. */
    shutdown(descriptor, SHUT_RD);
    if (recv(descriptor, &connection, sizeof connection, MSG_DONTWAIT) < 0)
        connection = NULL;
    close(descriptor);
    return connection;
}
