/* store/poll.h - asks what has become due, and what is paused. */
#pragma once

#include "store/advance.h"
#include "store/transaction.h"

/* `allowed` says that some daemon has had settings for its lane. */
typedef void level_fn(void *arg, const struct level_key *level, usec head, bool allowed);

/* What all daemons have to agree on about the catalog. */
struct roster {
    struct words paused_kinds, paused_names; /* side by side */
    struct words tenants;                    /* that any daemon has had */
};

void roster_free(struct roster *roster);

struct poll {
    struct transaction transaction;

    bool listens, sleeps; /* see poll.sql */
    usec was_wall;        /* may be 0 */
    usec lookback;        /* see promote(); 0 is no limit */
    int32_t roster_version;
    char *snapshot; /* what the last poll saw, or NULL; the caller's to free */

    level_fn *arrived;     /* called with the transaction's `arg` before it is done */
    struct roster *roster; /* the caller's to free; NULL unless its version has changed */
    usec wait;             /* until the next task is due, or FOREVER */
    bool notified;
    struct flow_work flow_work;
};

void store_poll(struct store *store, struct link *link, struct poll *poll);

/* Reads a notification that names a level; see enqueue.sql. Returns false, having called nothing, for any
 * other. */
bool notification_read(const char *payload, level_fn *arrived, void *arg);

struct sweep {
    struct transaction transaction;
    level_fn *found;
};

/* Finds every level. That takes as long as there are levels, and dead rows among them. */
void store_sweep(struct store *store, struct link *link, struct sweep *sweep);

void store_pause(struct store *store, struct link *link, struct transaction *transaction, const char *kind,
                 const char *name, bool paused);
