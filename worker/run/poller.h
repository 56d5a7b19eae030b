/* run/poller.h - learns of due tasks and of pauses.
 *
 * A daemon's newest worker listens, and so does any at which takes wait. While little is queued it sleeps,
 * and whoever queues a task notifies it. While much is, and behind a pooler, it polls quickly instead. Every
 * worker also polls slowly, and now and then sweeps the whole queue, as the net beneath. */
#pragma once

#include "run/flows.h"

struct poller_setup {
    struct store *store;
    struct link *poll_link, *query_link;
    struct scheduler *scheduler;
    struct lane_table *lanes;
    struct segment *segment;
    unsigned worker;
    const struct departure *departure;
    struct flows *flows;
};

struct poller *poller_new(const struct poller_setup *setup);
void poller_free(struct poller *poller); /* after its links */

/* Whether any daemon has had the tenant in its settings. */
bool poller_knows_tenant(const struct poller *poller, const char *name);

/* Whether this is the daemon's newest worker, and is not leaving. */
bool poller_leads(const struct poller *poller);

/* Has it listen even if it does not lead, until that monotonic time. */
void poller_listen_until(struct poller *poller, usec time);

/* Polls now. The first call starts it. */
void poller_hurry(struct poller *poller);

/* For when the store may not be the one that it last polled. */
void poller_start_over(struct poller *poller);
