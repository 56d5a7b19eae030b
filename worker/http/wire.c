#include "http/wire.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/memory.h"

enum { READ_AT_ONCE = 250 << 10, DISCARD_AT_ONCE = 1 << 20 };

struct bufferevent *wire_new(struct event_base *loop, SSL_CTX *tls)
{
    if (tls == NULL)
        return memory_require(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE));
    return memory_require(bufferevent_openssl_socket_new(loop, -1, memory_require(SSL_new(tls)),
                                                         BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE));
}

void wire_read_more(struct bufferevent *stream)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    struct evbuffer_iovec space;
    int fd = bufferevent_getfd(stream), waiting = 0;

    if (ioctl(fd, FIONREAD, &waiting) != 0 || waiting == 0)
        return;
    evbuffer_unfreeze(input, 0);
    if (evbuffer_reserve_space(input, waiting < READ_AT_ONCE ? waiting : READ_AT_ONCE, &space, 1) == 1) {
        ssize_t size = recv(fd, space.iov_base, space.iov_len, 0);

        space.iov_len = size > 0 ? (size_t)size : 0;
        evbuffer_commit_space(input, &space, 1);
    }
    evbuffer_freeze(input, 0);
    bufferevent_trigger(stream, EV_READ, 0);
}

size_t wire_write(struct bufferevent *stream, struct span head, struct span body)
{
    struct iovec parts[] = { { (void *)head.at, head.size }, { (void *)body.at, body.size } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
    struct evbuffer *output = bufferevent_get_output(stream);
    ssize_t written = 0;

    if (bufferevent_openssl_get_ssl(stream) == NULL && evbuffer_get_length(output) == 0)
        written = sendmsg(bufferevent_getfd(stream), &message, MSG_NOSIGNAL);

    size_t done = written > 0 ? (size_t)written : 0;
    if (done == head.size + body.size)
        return 0;
    size_t of_head = done < head.size ? done : head.size, of_body = done - of_head;
    /* In one piece, which TLS sends as one record. */
    if (evbuffer_expand(output, head.size + body.size - done) != 0)
        memory_require(NULL);
    evbuffer_add(output, head.at + of_head, head.size - of_head);
    evbuffer_add(output, body.at + of_body, body.size - of_body);
    bufferevent_enable(stream, EV_WRITE);
    return evbuffer_get_length(output);
}

void wire_write_last(struct bufferevent *stream, struct span bytes)
{
    SSL *tls = bufferevent_openssl_get_ssl(stream);

    if (tls == NULL)
        send(bufferevent_getfd(stream), bytes.at, bytes.size, MSG_NOSIGNAL);
    else if (SSL_write(tls, bytes.at, (int)bytes.size) <= 0)
        ERR_clear_error();
}

void wire_drop_buffers(struct bufferevent *stream)
{
    struct evbuffer *input = bufferevent_get_input(stream), *output = bufferevent_get_output(stream);

    evbuffer_drain(input, evbuffer_get_length(input));
    evbuffer_unfreeze(output, 1);
    evbuffer_drain(output, evbuffer_get_length(output));
}

bool wire_discard_input(struct bufferevent *stream)
{
    ssize_t size = recv(bufferevent_getfd(stream), NULL, DISCARD_AT_ONCE, MSG_TRUNC);

    return size > 0 || (size < 0 && errno == EAGAIN);
}

bool wire_peer_has_left(struct bufferevent *stream)
{
    return poll(&(struct pollfd){ .fd = bufferevent_getfd(stream), .events = POLLRDHUP }, 1, 0) > 0;
}
