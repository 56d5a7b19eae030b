/* task/delivery/callback.h - what a supplier says of an order without being asked. Pure.
 *
 * A callback is read as a query's reply is. But it may come early, late or twice, so it tells nothing of
 * when it was true. */
#pragma once

#include "task/delivery/delivery.h"

/* So many digits begin a key in both its formats. */
enum { CALLBACK_KEY_START = 12 };

/* The error codes of a step that changes nothing. */
#define CALLBACK_NO_NEWS "no_news"
#define CALLBACK_CONFLICT "conflict"

/* Its strings are NULL where the body shows none. */
struct callback {
    char *order; /* the JSON at callback_at. The rest of the body may be about other tenants' orders */
    char *order_id;
    char *key;                              /* empty if it shows something that is no text */
    char key_start[CALLBACK_KEY_START + 1]; /* in lower case; empty unless the key could be one of ours */
};

/* False, with a 400, if the body is not JSON. */
bool callback_read(struct callback *callback, const struct supplier *supplier, struct span body,
                   struct problem *problem);
void callback_free(struct callback *callback);

/* Whether the store need be asked at all. */
bool callback_names_order(const struct callback *callback);

/* The delivery that it is about, or NULL with the cause. The candidates are those of its supplier that have
 * its key_start or its order id. */
struct task *callback_pick(const struct callback *callback, struct task *const *candidates, size_t count,
                           const char **cause);

/* For EVENT_CALLBACK, which borrows the order. */
struct observation callback_observation(const struct callback *callback);

/* Gives a task that is not stored yet its key, if callbacks will look for it by that. */
void callback_prepare(const struct catalog *catalog, struct task *task);

/* For EVENT_CALLBACK, in place of catch_up(). The task may be in any state. */
struct step callback_decide(struct delivery *delivery);
