/* store/callbacks.h - finds the deliveries that a callback may be about, and marks one that it contradicts.
 */
#pragma once

#include "store/transaction.h"
#include "store/write.h"

struct candidates {
    struct write write;                          /* first, so that the routine finds the rest */
    const char *supplier, *key_start, *order_id; /* either of the last two may be NULL */

    struct task **tasks;
    size_t count;
};

/* The search changes nothing. It goes in a commit to share its statement, and to see what that commit saves:
 * a callback often follows hard on the reply. It frees what an earlier search found. */
struct write *candidates_search(struct candidates *candidates,
                                void (*done)(struct write *, enum write_outcome, const struct problem *),
                                void *arg);
void candidates_clear(struct candidates *candidates);

struct contradiction {
    struct transaction transaction;
    bool marked; /* false if the task was retried or deleted since it was read */
};

void store_contradict(struct store *store, struct link *link, struct contradiction *contradiction,
                      const struct task *task);
