/* http/wire.h - what is done to a connection's stream behind evhttp's back. None of it waits. */
#pragma once

#include <openssl/types.h>

#include "base/text.h"

struct bufferevent;
struct event_base;

/* Never NULL, for which evhttp would serve a TLS port in plain text. The socket closes with the stream. */
struct bufferevent *wire_new(struct event_base *loop, SSL_CTX *tls);

/* For plain HTTP. The stream reads 4 KiB in a turn of the loop, which would starve an upload to a busy
 * worker. This reads more, and lets evhttp see it. */
void wire_read_more(struct bufferevent *stream);

/* Most replies leave at once, sparing a turn of the loop. Returns the bytes that are left to the stream. */
size_t wire_write(struct bufferevent *stream, struct span head, struct span body);

/* What the socket does not take is lost. */
void wire_write_last(struct bufferevent *stream, struct span bytes);

void wire_drop_buffers(struct bufferevent *stream);

/* Reads and forgets. False once the peer has finished. */
bool wire_discard_input(struct bufferevent *stream);

/* True even if some of what it sent is still unread. */
bool wire_peer_has_left(struct bufferevent *stream);
