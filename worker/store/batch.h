/* store/batch.h - turns writes into one transaction, and its results back into the writes. No I/O. */
#pragma once

#include "store/link.h"
#include "store/store.h"
#include "store/write.h"

TAILQ_HEAD(write_list, write);

struct batch {
    struct write_list writes;
    struct query query;
    bool patient;   /* nobody else waits for it */
    int64_t ticket; /* 0 if it takes no task */

    struct statement *statements[WRITE_TYPES];
    struct write **numbered[WRITE_TYPES]; /* in the order of their statement's arrays; not for inserts */
    struct numbered_entry *entries;
    size_t entry_count;
};

bool batch_takes_tasks(const struct batch *batch);

/* Fills in the query. `floor` is the lease's. */
void batch_encode(struct batch *batch, const struct store_setup *setup, int64_t floor);

/* After the commit: fills in the writes' results. */
void batch_decode(struct batch *batch, const struct store_setup *setup);

/* Leaves the writes. */
void batch_clear(struct batch *batch);
