#include "base/log_sink.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

enum medium {
    MEDIUM_UNKNOWN,
    MEDIUM_FILE,
    MEDIUM_SOCKET,
    MEDIUM_STREAM,          /* a pipe or terminal, opened by us as non-blocking */
    MEDIUM_BLOCKING_STREAM, /* one that we were not allowed to open again */
};

static struct {
    int fd;
    enum medium medium;
    char *path;
    pid_t opener;
    int shelf[2]; /* a socket pair that always holds the opener's newest descriptor, for its children */
    bool captures_stderr;
} sink = { .fd = STDERR_FILENO };

static const int open_flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

static enum medium medium_of(int fd)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || S_ISREG(status.st_mode))
        return MEDIUM_FILE;
    if (S_ISSOCK(status.st_mode))
        return MEDIUM_SOCKET;
    return fcntl(fd, F_GETFL) & O_NONBLOCK ? MEDIUM_STREAM : MEDIUM_BLOCKING_STREAM;
}

static void adopt(int fd)
{
    if (sink.fd != STDERR_FILENO)
        close(sink.fd);
    sink.fd = fd;
    sink.medium = medium_of(fd);
    if (sink.captures_stderr)
        dup2(fd, STDERR_FILENO);
}

/* O_NONBLOCK on the inherited description would reach the shell that shares it, so we open our own. */
static int open_stderr(void)
{
    int fd = medium_of(STDERR_FILENO) == MEDIUM_BLOCKING_STREAM ? open("/proc/self/fd/2", open_flags) : -1;

    return fd < 0 ? STDERR_FILENO : fd;
}

struct parcel {
    char byte;
    struct iovec content;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr message_of(struct parcel *parcel)
{
    *parcel = (struct parcel){ .content = { &parcel->byte, 1 } };
    return (struct msghdr){ .msg_iov = &parcel->content,
                            .msg_iovlen = 1,
                            .msg_control = parcel->control,
                            .msg_controllen = sizeof parcel->control };
}

static void put_on_shelf(int fd)
{
    struct parcel parcel;
    struct msghdr message = message_of(&parcel);
    struct cmsghdr *rights = (struct cmsghdr *)parcel.control;

    *rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof fd),
                                .cmsg_level = SOL_SOCKET,
                                .cmsg_type = SCM_RIGHTS };
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    recv(sink.shelf[0], &parcel.byte, 1, 0);
    sendmsg(sink.shelf[1], &message, 0);
}

/* Peeking copies the descriptor and leaves it there for the next child. */
static int copy_from_shelf(void)
{
    struct parcel parcel;
    struct msghdr message = message_of(&parcel);
    int fd = -1;

    if (recvmsg(sink.shelf[0], &message, MSG_PEEK | MSG_CMSG_CLOEXEC) > 0 && CMSG_FIRSTHDR(&message) != NULL)
        memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    return fd;
}

bool log_sink_open(const char *path)
{
    if (sink.opener != getpid()) {
        if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, sink.shelf) != 0)
            return false;
        sink.opener = getpid();
    }
    int fd = path ? open(path, open_flags | O_CREAT, 0640) : open_stderr();
    if (fd < 0)
        return false;

    char *old_path = sink.path;
    sink.path = string_copy(path);
    free(old_path);
    adopt(fd);
    put_on_shelf(fd);
    return true;
}

bool log_sink_reopen(void)
{
    if (sink.path == NULL)
        return true;
    if (sink.opener == getpid())
        return log_sink_open(sink.path);

    int fd = copy_from_shelf();
    if (fd >= 0)
        adopt(fd);
    return fd >= 0;
}

void log_capture_stderr(void)
{
    sink.captures_stderr = true;
    dup2(sink.fd, STDERR_FILENO);
}

/* How many of the first `size` bytes are whole lines. */
static size_t whole_lines(const char *bytes, size_t size)
{
    const char *last = memrchr(bytes, '\n', size);

    return last ? (size_t)(last - bytes) + 1 : 0;
}

/* A disk that fills up cuts a write short. The piece of a line is taken back, unless others wrote after it.
 */
static size_t write_to_file(struct span lines)
{
    ssize_t written = write(sink.fd, lines.at, lines.size);
    if (written <= 0)
        return 0;

    size_t whole = whole_lines(lines.at, (size_t)written);
    off_t piece = written - (off_t)whole;
    struct stat status;
    if (piece > 0 && fstat(sink.fd, &status) == 0 && status.st_size == lseek(sink.fd, 0, SEEK_CUR) &&
        ftruncate(sink.fd, status.st_size - piece) == 0)
        lseek(sink.fd, -piece, SEEK_CUR);
    return whole;
}

static ssize_t write_to_stream(const char *bytes, size_t size)
{
    if (sink.medium == MEDIUM_SOCKET)
        return send(sink.fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sink.medium == MEDIUM_BLOCKING_STREAM && poll(&(struct pollfd){ sink.fd, POLLOUT, 0 }, 1, 0) != 1)
        return 0;
    return write(sink.fd, bytes, size);
}

size_t log_sink_write(struct span lines)
{
    if (sink.medium == MEDIUM_UNKNOWN)
        adopt(open_stderr());
    if (sink.medium == MEDIUM_FILE)
        return write_to_file(lines);

    size_t taken = 0;
    while (taken < lines.size) {
        size_t rest = lines.size - taken;
        size_t size = whole_lines(lines.at + taken, MIN(rest, LOG_LINE_MAX));
        ssize_t written = write_to_stream(lines.at + taken, size);

        if (written <= 0)
            break;
        taken += (size_t)written;
    }
    return taken;
}
