/* action/message.h - a request to a supplier, composed from its settings. No I/O. */
#pragma once

#include "task/step.h"

struct message {
    const char *method;
    struct buffer url;
    struct buffer head; /* header lines, each with a NUL. One that ends at its colon is left out */
    struct span body;   /* absent for a GET; borrows the payload or `scratch` */
    struct buffer scratch;
    bool bears_login; /* the supplier's Basic or its access token */
    bool is_webhook;  /* a send that a 2xx status line confirms */
};

/* What a call needs beside its action. */
struct message_parts {
    struct span payload;     /* JSON; must outlast the message */
    const char *traceparent; /* may be NULL, or malformed */
    const char *token;       /* for a supplier with OAuth */
    usec now;                /* the wall clock, for the signature */
};

struct message message_for_call(const struct action *call, const struct message_parts *parts);

/* Asks the supplier's oauth_token_url for an access token. */
struct message message_for_token(const struct supplier *supplier);

void message_free(struct message *message);
