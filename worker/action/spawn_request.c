#include "action/spawn_request.h"

#include <string.h>
#include <sys/socket.h>

#define VARIABLE_PREFIX "TASKWELL_"

enum { MAX_SIZE = 16 << 10, WIRES_SIZE = WIRES * sizeof(int) };

struct parcel {
    struct iovec content; /* the words, each with its NUL */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(WIRES_SIZE)];
};

static struct msghdr message_of(struct parcel *parcel, char *bytes, size_t size)
{
    *parcel = (struct parcel){ .content = { bytes, size } };
    return (struct msghdr){ .msg_iov = &parcel->content,
                            .msg_iovlen = 1,
                            .msg_control = parcel->control,
                            .msg_controllen = sizeof parcel->control };
}

bool spawn_request_send(int socket, const char *command, char *const variables[],
                        const int wires[static WIRES])
{
    struct buffer words = { 0 };
    struct parcel parcel;

    buffer_add(&words, command, strlen(command) + 1);
    for (; *variables != NULL; variables++)
        buffer_add(&words, *variables, strlen(*variables) + 1);

    struct msghdr message = message_of(&parcel, words.bytes, words.size);
    struct cmsghdr *rights = (struct cmsghdr *)parcel.control;
    *rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(WIRES_SIZE),
                                .cmsg_level = SOL_SOCKET,
                                .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(rights), wires, WIRES_SIZE);

    bool sent = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
    buffer_free(&words);
    return sent;
}

/* Any other variable, such as LD_PRELOAD, could make the command run something else. */
static bool split(const char *bytes, size_t size, struct words *words)
{
    for (const char *word = bytes; word < bytes + size; word += strlen(word) + 1) {
        if (word != bytes && string_after(word, VARIABLE_PREFIX) == NULL &&
            string_after(word, "TRACEPARENT=") == NULL) {
            words_free(words);
            return false;
        }
        words_add(words, span_of(word));
    }
    return true;
}

bool spawn_request_receive(int socket, struct spawn_request *request)
{
    char bytes[MAX_SIZE];
    struct parcel parcel;
    struct msghdr message = message_of(&parcel, bytes, sizeof bytes);
    ssize_t size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    if (size <= 0 || bytes[size - 1] != '\0' || (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0 ||
        rights == NULL || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(WIRES_SIZE))
        return false;
    *request = (struct spawn_request){ 0 };
    memcpy(request->wires, CMSG_DATA(rights), WIRES_SIZE);
    return split(bytes, (size_t)size, &request->words);
}

void spawn_request_free(struct spawn_request *request)
{
    words_free(&request->words);
    close_all(request->wires, WIRES);
}
