#include "test/support/lossy.h"

#include "base/lists.h"
#include "test/support/support.h"

/* All this runs on the mock's threads, where the helpers that keep() their results may not be used. */
static int daemon_port;
static struct words seen, replies;

static const char *ask_daemon(const char *request)
{
    const char *headers = strstr(request, "\r\n") + 2;
    char *copy = string_format("%.*sConnection: close\r\n%s", (int)(headers - request), request, headers);
    char *prefer = strcasestr(copy, "\r\nPrefer:"), *alive = strcasestr(copy, "\r\nConnection: keep-alive");
    struct buffer reply = { 0 };
    char piece[16384];
    int socket = socket_to(daemon_port);

    if (prefer != NULL)
        prefer[2] = 'X';
    if (alive != NULL)
        alive[2] = 'X';
    socket_say(socket, copy);
    for (ssize_t size; (size = read(socket, piece, sizeof piece)) > 0;)
        buffer_add(&reply, piece, (size_t)size);
    words_add(&replies, reply.size > 0 ? buffer_span(&reply) : span_of(""));
    close(socket);
    buffer_free(&reply);
    free(copy);
    return replies.items[replies.count - 1];
}

static struct mock_answer relay(const char *request)
{
    if (strstr(request, "/report HTTP/") != NULL && strlen(body_in(request)) > 64 << 10)
        return (struct mock_answer){ .bytes = "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n" };

    char *errand = string_format("%.*s %s", (int)strcspn(request, "\r"), request, body_in(request));
    bool is_repeat = words_have(&seen, span_of(errand));
    const char *reply = ask_daemon(request);

    words_add(&seen, span_of(errand));
    free(errand);
    return (struct mock_answer){ .bytes = is_repeat ? reply : "", .then = THEN_CLOSE };
}

const char *lossy_url(const struct daemon *daemon)
{
    struct mock *mock = mock_start();

    daemon_port = daemon->port;
    mock_answer_with(mock, relay);
    return mock->url;
}

struct mock *lossy_first_take(void)
{
    struct mock *daemon = mock_start();

    mock_add(daemon, .bytes = "");
    mock_reply(daemon, 200, "{'jobs': []}");
    return daemon;
}

void assert_stop_only_repeats(struct mock *daemon, pid_t worker)
{
    eventually(mock_count(daemon) == 1);
    kill(worker, SIGTERM);
    cr_assert_eq(process_wait(worker), 0);
    cr_assert_eq(mock_count(daemon), 2);

    struct reply *first = reply_of(body_in(mock_request(daemon, 0)));
    struct reply *repeat = reply_of(body_in(mock_request(daemon, 1)));
    assert_at(repeat, "/max", "0");
    assert_at(repeat, "/id", at(first, "/id"));
    assert_at(repeat, "/worker", at(first, "/worker"));
}
