/* store/lease.h - a worker's lease, the judgement of the store that goes with each renewal, and takeovers. */
#pragma once

#include "base/lists.h"
#include "store/transaction.h"
#include "store/write.h"

enum trust { TRUST_WHOLE, TRUST_UNPROVEN, TRUST_REWOUND };

struct lease_view {
    int64_t id, renewals;
    const char *instance;
    usec duration;
    bool ended;
};

struct renewal {
    struct transaction transaction;

    const char *instance;
    usec duration;
    bool registers; /* the targets and permissions of the settings */
    int64_t number, oldest_open, logged;
    const struct numbers *held, *unanswered; /* commits */
    bool ending;

    /* Called with the transaction's `arg` before it is done. The task is one that nobody has reported, or
     * NULL. */
    void (*settled)(void *arg, int64_t commit, const struct task *unreported);
    void (*lease_seen)(void *arg, const struct lease_view *lease);

    enum trust trust;
    bool renewed; /* and the mark is noted */
};

void store_renew(struct store *store, struct link *link, struct renewal *renewal);

/* Releases the tasks of a dead lease, unless it was renewed after all. It is a numbered commit, so that what
 * it finds unreported is not lost with its answer. */
struct takeover {
    struct write write; /* its owner sets `done` and `arg` */

    int64_t lease, renewals, logged;
    void (*unreported)(void *arg, const struct task *task); /* called with the write's `arg` */
    int64_t released;
};

struct write *takeover_write(struct takeover *takeover);

/* Holds the open tasks of a store that went back in time, and logs STORE_REWOUND. */
void store_hold_restored(struct store *store, struct link *link, struct transaction *transaction);
