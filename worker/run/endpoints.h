/* run/endpoints.h - sends what the API asks about endpoints, and ends what waits for one that is gone. */
#pragma once

#include "run/periodic.h"
#include "store/endpoints.h"

struct intake;

/* Its `done` may be called before this returns. */
void run_ask_endpoints(const struct intake *intake, const struct endpoint_request *request);

/* Ends the deliveries that wait for an endpoint, for as long as that is deleted or disabled. `done` may be
 * NULL. If the store fails, it stops short, and a `closing_sweep` goes on. */
typedef void closed_fn(void *arg, int64_t ended);
void run_close_deliveries(const struct intake *intake, const char *tenant, const char *name, closed_fn *done,
                          void *arg);

/* Takes up, every few seconds, the closings that were left unfinished. Free its periodic after the links. */
struct closing_sweep {
    struct periodic periodic;
    const struct intake *intake;
    unsigned pending;
};

void closing_sweep_start(struct closing_sweep *sweep, const struct intake *intake);
