/* store/callbacks.h - finds the deliveries that a callback may be about, and marks one that it contradicts.
 */
#pragma once

#include "store/transaction.h"

struct candidates {
    struct transaction transaction;
    struct task **tasks;
    size_t count;
};

/* Either of the two names may be NULL. It frees what an earlier search found. */
void store_find_candidates(struct store *store, struct link *link, struct candidates *candidates,
                           const char *supplier, const char *key_start, const char *order_id);
void candidates_clear(struct candidates *candidates);

struct contradiction {
    struct transaction transaction;
    bool marked; /* false if the task was retried or deleted since it was read */
};

void store_contradict(struct store *store, struct link *link, struct contradiction *contradiction,
                      const struct task *task);
