/* master/cli/try/roundtrip.h - one call to a supplier, made and read by the worker's code, and waited for. */
#pragma once

#include "action/tokens.h"
#include "task/delivery/reading.h"
#include "task/delivery/shown.h"

/* The connections and the access token that one supplier's roundtrips share. */
struct channel *channel_new(const struct supplier *supplier);
void channel_free(struct channel *channel);

/* Starts out zeroed but for the first three, which it borrows. */
struct roundtrip {
    const struct supplier *supplier;
    const struct task *task;
    enum call_type call;

    char key[KEY_ROOM];
    char *token;         /* NULL without OAuth */
    char *token_failure; /* why no call can be made, without secrets; else NULL */
    struct message request;

    usec began, ended;       /* monotonic; 0 until it is performed */
    struct observation seen; /* borrows the next two */
    struct buffer body;
    char *location;
    struct reading reading;
    struct shown shown;
};

/* Waits until the rate allows a call, fetches a token if one is needed, and composes the request. False with
 * a `token_failure`. The reference may be NULL. */
bool roundtrip_prepare(struct roundtrip *roundtrip, struct channel *channel, const char *reference);

/* Makes the call and reads the reply. That uses the request up. */
void roundtrip_perform(struct roundtrip *roundtrip, struct channel *channel);

void roundtrip_free(struct roundtrip *roundtrip);

/* Keeps the next call from beginning before that monotonic time. */
void channel_hold(struct channel *channel, usec until);

/* The setting that points to the order in this reply, and its value, which may be NULL. */
const char *roundtrip_order_setting(const struct roundtrip *roundtrip);
const char *roundtrip_order_pointer(const struct roundtrip *roundtrip);

/* Text of the request or the reply without secrets, to free. It may still have control characters. */
char *roundtrip_quote(const struct roundtrip *roundtrip, struct span words);
