#include "action/lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct lookup {
    int reply;
    char name[];
};

static void add_address(struct lookup_answer *answer, const struct addrinfo *address)
{
    char digits[NI_MAXHOST];
    size_t used = strlen(answer->addresses), room = sizeof answer->addresses - used;

    if (getnameinfo(address->ai_addr, address->ai_addrlen, digits, sizeof digits, NULL, 0, NI_NUMERICHOST) !=
        0)
        return;
    digits[strcspn(digits, "%")] = '\0'; /* libcurl takes no zone here. */

    int size = snprintf(answer->addresses + used, room, address->ai_family == AF_INET6 ? "%s[%s]" : "%s%s",
                        used > 0 ? "," : "", digits);
    if ((size_t)size >= room)
        answer->addresses[used] = '\0';
    else
        answer->outcome = LOOKUP_FOUND;
}

static void *look_up_and_reply(void *arg)
{
    struct lookup *lookup = arg;
    struct lookup_answer answer = { LOOKUP_FAILED, "" };
    struct addrinfo *found = NULL;
    int error = getaddrinfo(lookup->name, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);

    if (error == EAI_NONAME || error == EAI_NODATA)
        answer.outcome = LOOKUP_NO_SUCH_NAME;
    if (error == 0) {
        for (const struct addrinfo *address = found; address != NULL; address = address->ai_next)
            add_address(&answer, address);
        freeaddrinfo(found);
    }
    send(lookup->reply, &answer, sizeof answer, MSG_NOSIGNAL);
    close(lookup->reply);
    free(lookup);
    return NULL;
}

int lookup_start(const char *name)
{
    int ends[2];
    pthread_t thread;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    struct lookup *lookup = memory_new(1, sizeof *lookup + strlen(name) + 1);
    lookup->reply = ends[1];
    memcpy(lookup->name, name, strlen(name) + 1);
    if (pthread_create(&thread, NULL, look_up_and_reply, lookup) != 0) {
        free(lookup);
        close(ends[0]);
        close(ends[1]);
        return -1;
    }
    pthread_detach(thread);
    return ends[0];
}

struct lookup_answer lookup_finish(int descriptor)
{
    struct lookup_answer answer = { LOOKUP_FAILED, "" };

    if (descriptor >= 0) {
        recv(descriptor, &answer, sizeof answer, MSG_DONTWAIT);
        close(descriptor);
    }
    return answer;
}
