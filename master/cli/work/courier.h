/* master/cli/work/courier.h - makes one request at a time on a thread, so that the event loop goes on. */
#pragma once

#include "master/cli/remote.h"

struct event_base;

/* On the loop, once for each request. The errand is freed afterwards. */
typedef void courier_fn(void *arg, const struct errand *errand);

struct courier *courier_new(struct event_base *loop, const struct cli_options *options, courier_fn *done,
                            void *arg);

/* Breaks off a request that is under way, without a callback. */
void courier_free(struct courier *courier);

bool courier_is_busy(const struct courier *courier);

/* Tries POST /queues/QUEUE/ACTION once. Takes the body. `wait` is for `Prefer: wait`, and the request is
 * broken off if it lasts `patience` longer than that. */
void courier_send(struct courier *courier, const char *queue, const char *action, char *body, usec wait,
                  usec patience);

/* If the request asked to wait, breaks it off soon. A reply that is about to come still does. */
void courier_stop_waiting(struct courier *courier);
