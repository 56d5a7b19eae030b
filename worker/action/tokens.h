/* action/tokens.h - a worker's OAuth access tokens, one for each supplier.
 *
 * A supplier has at most one fetch at a time, and all who wait share it. Tokens live only in memory. */
#pragma once

#include <sys/queue.h>

#include "action/call.h"

struct tokens *tokens_new(struct event_base *loop, struct caller *caller);

/* Nobody may be waiting. Before the caller is freed. */
void tokens_free(struct tokens *tokens);

/* Whether there is one with enough of its life left to plan a call. */
bool tokens_have_fresh(struct tokens *tokens, const struct supplier *supplier);

struct token_waiter {
    observed_fn *observed;
    void *arg;
    TAILQ_ENTRY(token_waiter) link;
    struct token *token; /* NULL unless it waits */
};

/* Calls back once, after it has returned: with ENDING_COMPLETE when there is a fresh token. Else with
 * ENDING_TIMED_OUT or ENDING_CONNECT_FAILED, any Retry-After, and in `errors` the cause without secrets. */
void tokens_wait(struct tokens *tokens, const struct supplier *supplier, struct token_waiter *waiter,
                 observed_fn *observed, void *arg);
void tokens_stop_waiting(struct token_waiter *waiter);

/* A copy of the token for one call. `text` is NULL if it has run out or was discarded since it was fresh. */
struct loan {
    char *text;
    uint64_t fetch; /* the number of the fetch that it came from */
};

struct loan tokens_lend(struct tokens *tokens, const struct supplier *supplier);

/* After a 401. A token that has replaced the lent one stays. */
void tokens_discard(struct tokens *tokens, const struct supplier *supplier, const struct loan *loan);
