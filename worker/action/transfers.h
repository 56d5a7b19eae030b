/* action/transfers.h - runs libcurl's transfers on a libevent loop, and keeps their connections alive.
 *
 * libcurl walks all the connections of a multi handle for each transfer that it starts. So transfers run in
 * small pools, each with a multi handle of its own, and one costs the same however many there are. */
#pragma once

#include <curl/curl.h>

/* Many servers close an idle connection after five seconds, and a close that crosses a send is doubt. */
enum { MAX_IDLE_SECONDS = 3 };

struct event_base;

/* Called from the loop, outside libcurl. The transfer is still added. */
typedef void transfer_ended_fn(CURL *transfer, CURLcode result);

struct transfers *transfers_new(struct event_base *loop, transfer_ended_fn *ended);

/* Every transfer must have been removed. */
void transfers_free(struct transfers *transfers);

/* Nothing happens to it before this returns to the loop. It is to be removed from the pool that it got. */
struct pool *transfers_add(struct transfers *transfers, CURL *transfer);
void transfers_remove(struct pool *pool, CURL *transfer);
