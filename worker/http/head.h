/* http/head.h - the bytes of a reply: its status line and headers, and the body that tells of a problem. */
#pragma once

#include "base/problem.h"

#define HTTP_JSON "application/json"
#define HTTP_PROBLEM "application/problem+json"

struct http_reply {
    int status;
    const char *type;
    const char *request_id; /* may be NULL */
    const char *headers;    /* further lines, each with its CRLF; may be NULL */
    struct span body;
};

/* `connection` is the value of that header, or NULL. */
void head_write(struct buffer *out, const struct http_reply *reply, const char *connection);

/* RFC 9457. */
void head_write_problem(struct buffer *out, const struct problem *problem);

/* A whole reply that ends its connection. */
void head_write_refusal(struct buffer *out, const struct problem *problem);
