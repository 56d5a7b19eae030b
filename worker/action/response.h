/* action/response.h - as much of a supplier's reply as has come, within bounds. */
#pragma once

#include <curl/curl.h>

#include "task/step.h"

/* Starts out zeroed. */
struct response {
    int status; /* 0 until a status line has come */
    bool head_ended, too_large;
    size_t head_size;
    unsigned codings;   /* how often the body is compressed */
    struct buffer body; /* the owner's to free */
};

/* Both are false once the reply is too large, or could be. The body's bytes come uncompressed. */
bool response_add_head_line(struct response *response, CURL *transfer, struct span line);
bool response_add_body(struct response *response, struct span bytes);

/* For a transfer that wrote its request and has ended with this result. */
enum ending response_ending(const struct response *response, CURLcode result);

/* How long the reply holds calls back, or 0. */
usec response_retry_after(const struct response *response, CURL *transfer);

/* Where a 3xx points, to free; else NULL. */
char *response_location(const struct response *response, CURL *transfer);

/* For a transfer that wrote no request. If a proxy refused its tunnel, the body says how. */
void response_note_refused_tunnel(struct response *response, CURL *transfer);
