/* store/bulk_batch.h - the part of a bulk action that a worker has in hand. */
#pragma once

#include "store/transaction.h"
#include "task/bulk.h"

enum { BULK_BATCH_SIZE = 100 };

enum bulk_verdict {
    BULK_NOT_ASKED, /* or refused with nothing stored, for a cause that will pass */
    BULK_IN_DOUBT,
    BULK_GRANTED,
    BULK_REFUSED,
};

struct bulk_task {
    int32_t n;
    char *id, *tenant;
    int64_t attempt;
    bool has_attempt;
    bool has_moved; /* since the plan, as far as the store can tell without an attempt */
    bool is_there;  /* the id still names the task that was meant */

    enum bulk_verdict verdict;
    char *code, *detail; /* of a refusal */
};

/* Some tasks of one bulk action, which this worker holds. It owns its strings. */
struct bulk_batch {
    struct transaction transaction;
    int64_t bulk;
    struct bulk_action action;
    bool force;
    char *actor, *note;
    size_t count;
    struct bulk_task tasks[BULK_BATCH_SIZE];
};

/* Stores the batch's verdicts, and replaces it with the next, if it `takes` one and there is any. A failure
 * leaves the batch as it was. */
void store_exchange_bulk_batch(struct store *store, struct link *link, struct bulk_batch *batch,
                               int64_t lease, bool takes);
void bulk_batch_clear(struct bulk_batch *batch);
