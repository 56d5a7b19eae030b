/* action/message.h - the URL, headers and body of a call, from the supplier's templates. No I/O. */
#pragma once

#include "action/call.h"

struct curl_slist;

struct message {
    struct buffer url;
    struct curl_slist *headers;
    struct span body; /* empty unless it is a send; borrows the payload or `decoded` */
    struct buffer decoded;
};

/* `now` is the wall clock, for the signature. */
void message_compose(struct message *message, const struct call_request *request, usec now);
void message_free(struct message *message);
