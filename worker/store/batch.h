/* store/batch.h - turns writes into one transaction, and its results back into the writes. No I/O. */
#pragma once

#include "store/link.h"
#include "store/write.h"

struct batch {
    struct write_list writes;
    struct query query;
    int64_t commit; /* its number; 0 between batches */

    struct statement *statements[WRITE_TYPES];
    void **numbered[WRITE_TYPES]; /* writes or newcomers, in the order of their statement's array */
    size_t counts[WRITE_TYPES];

    struct routine_call {
        const struct routine *routine;
        struct statement *statement;
        struct write **writes;
        size_t count;
    } * calls;
    size_t call_count;

    struct statement *asks_news;
    struct words news; /* for store_tell_news() */
};

/* Fills in the query. Its first statement reads the clock. */
void batch_encode(struct batch *batch, const struct commit_context *context);

/* After the commit: fills in the writes' results. */
void batch_decode(struct batch *batch);

/* Leaves the writes. */
void batch_clear(struct batch *batch);
