/* action/response.h - as much of a supplier's reply as has come, within bounds. */
#pragma once

#include <curl/curl.h>

#include "task/step.h"

/* Starts out zeroed. */
struct response {
    int status; /* 0 until a status line has come */
    bool head_ended, too_large;
    size_t head_size;
    struct buffer body; /* the owner's to free */
};

/* Both are false once the reply is too large. */
bool response_add_head_line(struct response *response, CURL *transfer, struct span line);
bool response_add_body(struct response *response, struct span bytes);

/* For a transfer that wrote its request and has ended with this result. */
enum ending response_ending(const struct response *response, CURLcode result);

/* How long the reply holds calls back, or 0. */
usec response_retry_after(const struct response *response, CURL *transfer);
