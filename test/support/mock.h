/* support/mock.h - a supplier that says whatever it is told to, byte for byte, on loopback. */
#pragma once

#include "test/support/client.h"

struct mock_answer {
    const char *bytes;
    size_t size;         /* default: their strlen() */
    const char *forever; /* written again and again after them, until the peer leaves */
    usec pause;          /* before each repeat */
    enum { THEN_WAIT, THEN_CLOSE, THEN_RESET, THEN_TUNNEL } then;
    int tunnel_to; /* THEN_TUNNEL: the loopback port that all further bytes are relayed to and from */
};

struct mock {
    int port;
    const char *url; /* http://127.0.0.1:port, or https://localhost:port */
};

struct mock *mock_start(void);

/* `client_ca` may be NULL; else a client must show a certificate from it. */
struct mock *mock_start_tls(const char *certificate, const char *key, const char *client_ca);

/* Adds the answer to the next request: mock_add(mock, .bytes = "HTTP/1.1 2", .then = THEN_CLOSE).
 * When no answer is left, the last one is repeated. */
#define mock_add(mock, ...) mock_add_answer(mock, (struct mock_answer){ __VA_ARGS__ })
void mock_add_answer(struct mock *mock, struct mock_answer answer);

/* Adds a well-formed reply. The body has ' for ". */
void mock_reply(struct mock *mock, int status, const char *body);

/* From now on this function answers each request, on the mock's threads but one at a time. */
void mock_answer_with(struct mock *mock, struct mock_answer (*answer)(const char *request));

int mock_count(struct mock *mock);

/* Those that are open now. */
int mock_connections(struct mock *mock);

/* A whole request, counted from 0. */
const char *mock_request(struct mock *mock, int index);

/* What follows the head of such a request. */
const char *body_in(const char *request);

/* Writes NAME.pem, which vouches for itself as that host, and NAME.key. Returns the path of the first. */
const char *make_certificate(const char *name, const char *host);
