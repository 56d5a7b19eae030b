/* store/endpoints.h - what the API reads and changes of endpoints; see sql/endpoints/rows.sql. */
#pragma once

#include "catalog/endpoint.h"
#include "settings/endpoint.h"

struct link;
struct row;
struct store;

enum endpoint_verb {
    ENDPOINT_READ,
    ENDPOINT_DELETE,
    ENDPOINT_PAUSE,
    ENDPOINT_RESUME,
    ENDPOINT_PUT,
    ENDPOINT_ROTATE,
    ENDPOINT_LIST,     /* finds those of the tenant that come after `name` */
    ENDPOINT_TO_CLOSE, /* finds, by name alone, some that may have stranded deliveries */
    ENDPOINT_RESEAL,   /* as a list, over all tenants, having stored `fresh` */
};

/* Nothing in it need outlive the call that it is passed to. */
struct endpoint_request {
    enum endpoint_verb verb;
    const char *tenant, *name;

    const struct endpoint_settings *settings; /* of a PUT */
    const char *secret, *headers;             /* sealed; the second may be NULL */
    usec overlap;

    const char *account; /* of a list; NULL for all */
    int most;
    const struct words *fresh; /* in fours: a tenant, a name, a sealed value and its replacement */

    /* The first is called for each endpoint that comes back, and then the second, once. */
    void (*found)(void *arg, const struct endpoint_row *row);
    void (*done)(void *arg, const struct problem *problem);
    void *arg;
};

void store_ask_endpoints(struct store *store, struct link *link, const struct endpoint_request *request);

/* Reads the columns of `endpoint_shown`. */
struct endpoint_row row_endpoint(struct row *row);
