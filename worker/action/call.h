/* action/call.h - one HTTP request to a supplier, on the worker's loop: a call in, an observation out.
 *
 * A call writes at most one request, whatever happens to its connection. */
#pragma once

#include "action/message.h"

struct event_base;

/* A worker's connections to its suppliers. */
struct caller *caller_new(struct event_base *loop);

/* Its connections to endpoints, kept apart since the address guard judges each only as it is dialled. */
struct caller *caller_new_for_endpoints(struct event_base *loop, const struct catalog *catalog);
void caller_free(struct caller *caller);

struct call_request {
    const struct supplier *supplier;
    struct message message; /* the call takes it over */
    usec duration;          /* the most that it may take */
    usec not_after; /* monotonic; a connection that is ready only later is left unused: ENDING_WITHHELD */
    observed_fn *observed;
    void *arg;
};

/* Calls back exactly once, and never before it has returned. */
struct call *call_start(struct caller *caller, const struct call_request *request);

/* Ends the call now, calling back with ENDING_INTERRUPTED before it returns. */
void call_interrupt(struct call *call);
