/* catalog/endpoint.h - a customer's webhook receiver: its row in the store, and the supplier that a delivery
 * takes it for. Pure. */
#pragma once

#include "catalog/catalog.h"

enum { ENDPOINT_MAX_NAME = 100 };

/* The first three are as the store numbers them. */
enum endpoint_state {
    ENDPOINT_ENABLED,
    ENDPOINT_PAUSED,
    ENDPOINT_DISABLED,
    ENDPOINT_DELETED,
    ENDPOINT_UNREADABLE, /* this daemon lacks the key to its secrets */
};

/* A row of the view `endpoint_shown`. It borrows its strings, of which the absent ones are NULL. */
struct endpoint_row {
    const char *tenant, *name, *uid, *account;
    const char *definition; /* a JSON object with the members that a PUT decides, as they are shown */
    enum endpoint_state state;
    const char *disabled_reason, *last_failure;
    usec disabled_at, failing_since, last_failure_at, created_at, updated_at;

    const char *secret, *old_secrets, *headers; /* sealed. Spaces part the old secrets that still sign */
    usec old_secret_lasts;                      /* until the first of those stops; 0 if there is none */
    usec spacing;
    int64_t revision; /* differs after each change that a delivery would notice */
    int32_t epoch;    /* differs once its past failures no longer count */
};

/* Adds its members, as the API shows them, to an open object. */
void endpoint_write(struct buffer *out, const struct endpoint_row *row);

bool endpoint_name_is_valid(struct span name);

/* One revision of an endpoint, with its secrets in clear. It never changes, and goes with its last holder. */
struct endpoint {
    unsigned holders;
    enum endpoint_state state;
    char *uid;
    int64_t revision; /* 0 if it is deleted */
    int32_t epoch;
    usec good_until;          /* monotonic: when an old secret stops signing */
    struct supplier supplier; /* just the presets, unless it is enabled */
};

/* With one holder. A NULL row is an endpoint that does not exist. */
struct endpoint *endpoint_new(const struct catalog *catalog, const struct endpoint_row *row, usec now);
struct endpoint *endpoint_hold(struct endpoint *endpoint);
void endpoint_release(struct endpoint *endpoint); /* takes NULL */

enum { FAILURE_ROOM = 24, UID_ROOM = 37 };

/* How calls to one endpoint went. All zero says nothing. */
struct call_record {
    bool succeeded;             /* some did */
    char failure[FAILURE_ROOM]; /* the reason of the latest to fail after that, or empty */
    usec failing_since;         /* monotonic: when the first of those failed */
    bool gone;                  /* a 410 */
    int64_t revision;           /* under which it failed, */
    char uid[UID_ROOM];         /* and whose that was */
};
