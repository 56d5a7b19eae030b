/* action/transfers.h - runs libcurl's transfers on a libevent loop, and keeps their connections alive. */
#pragma once

#include <curl/curl.h>

struct event_base;

/* Called from the loop, outside libcurl. The transfer is still added. */
typedef void transfer_ended_fn(CURL *transfer, CURLcode result);

struct transfers *transfers_new(struct event_base *loop, transfer_ended_fn *ended);

/* Every transfer must have been removed. */
void transfers_free(struct transfers *transfers);

/* Nothing happens to it before the loop's next turn. */
void transfers_add(struct transfers *transfers, CURL *transfer);
void transfers_remove(struct transfers *transfers, CURL *transfer);
