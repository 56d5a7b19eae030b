/* support/client.h - HTTP/1.1 over plain loopback sockets, with nothing hidden: no retry and no pool. */
#pragma once

#include "base/json.h"
#include "test/support/daemon.h"

struct reply {
    int status;       /* 0 if the connection ended before a whole reply */
    const char *head; /* the status line and the headers */
    const char *body;
    size_t size;
    const struct json *json; /* NULL unless the body is JSON */
};

struct request {
    const char *method; /* default: POST with a body, else GET */
    const char *path;
    const char *headers; /* lines parted by \n; Host and Authorization replace the usual ones */
    const char *body;    /* sent as it is */
    size_t size;         /* default: the body's strlen() */
    const char *token;   /* default: the daemon's */
};

/* Each uses a new connection. post() passes its body through quoted(), so ' stands for "; NULL is no body. */
struct reply *get(const struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);
struct reply *post(const struct daemon *daemon, const char *path, const char *body);

/* http(daemon, .path = "/tasks/a", .headers = "Prefer: wait=5") */
#define http(daemon, ...) http_finish(http_begin(daemon, __VA_ARGS__))

/* The two halves, for requests that overlap. The first returns the socket, the second closes it. */
#define http_begin(daemon, ...) http_open(daemon, (struct request){ __VA_ARGS__ })
int http_open(const struct daemon *daemon, struct request request);
struct reply *http_finish(int socket);

/* On a socket that stays open: http_on(socket, .path = "/status") */
#define http_on(socket, ...) http_exchange(socket, (struct request){ __VA_ARGS__ })
struct reply *http_exchange(int socket, struct request request);
void http_write(int socket, struct request request);
struct reply *http_read(int socket);
struct reply *http_read_head(int socket); /* of a reply that has no body, as to HEAD */

/* Reads and writes on these sockets fail the test after PATIENCE. */
int socket_to(int port);
int socket_try(int port); /* -1 if refused */

/* A connection that this very worker has accepted. */
int socket_to_worker(const struct daemon *daemon, pid_t worker);

/* False if the peer has gone. */
bool socket_send(int socket, const void *bytes, size_t size);
bool socket_say(int socket, const char *string);

/* Whether there are bytes, or the end, to read within that time. */
bool socket_is_readable(int socket, usec within);

/* All that comes until the peer closes. */
const char *socket_drain(int socket);

/* NULL if absent. */
const char *header_of(const struct reply *reply, const char *name);

/* The value at a JSON Pointer: a string decoded, anything else as it was written, and "(absent)" for none. */
#define ABSENT "(absent)"
const char *at(const struct reply *reply, const char *pointer);
int64_t number_at(const struct reply *reply, const char *pointer);
int count_at(const struct reply *reply, const char *pointer); /* of elements or members; 0 if absent */

/* Lets at() read JSON that came some other way, such as a program's output. */
struct reply *reply_of(const char *json);

#define assert_status(given, expected)                                                                       \
    do {                                                                                                     \
        const struct reply *reply_ = (given);                                                                \
        cr_assert(reply_->status == (expected), "status %d, not %d: %.2000s", reply_->status, (expected),    \
                  reply_->body);                                                                             \
    } while (0)

#define assert_at(given, pointer, expected)                                                                  \
    do {                                                                                                     \
        const struct reply *reply_ = (given);                                                                \
        const char *pointer_ = (pointer), *expected_ = (expected);                                           \
        cr_assert(same(at(reply_, pointer_), expected_), "%s is not \"%s\" in: %d %.2000s", pointer_,        \
                  expected_, reply_->status, reply_->body);                                                  \
    } while (0)

#define assert_problem(given, status, code)                                                                  \
    do {                                                                                                     \
        const struct reply *problem_ = (given);                                                              \
        assert_status(problem_, status);                                                                     \
        assert_at(problem_, "/code", code);                                                                  \
    } while (0)
