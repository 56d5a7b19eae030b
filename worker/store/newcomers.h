/* store/newcomers.h - the statements of a commit that insert tasks, or look whether their ids are taken. */
#pragma once

#include "store/link.h"
#include "store/row.h"
#include "store/write.h"

/* The newcomers of all of a commit's inserts. `first` is one of those: a retry, or a batch that is not
 * plain, is alone in its commit. */
struct inserts {
    struct newcomer **newcomers; /* to be sorted */
    size_t count;
    const struct insert *first;
};

/* Its tasks go into the queue, and have nothing to do with each other or with any other. */
bool insert_is_plain(const struct insert *insert);

/* Returns the statement that it added. If the inserts are `in_flow`, they may have news: see follow.sql. */
struct statement *inserts_encode(const struct inserts *inserts, struct query *query, usec steady);
bool inserts_are_in_flow(const struct inserts *inserts);
void inserts_decode(const struct inserts *inserts, const PGresult *result);

void probes_encode(struct newcomer *const *newcomers, size_t count, struct statement *statement);
void probe_decode(struct newcomer *const *newcomers, struct row *row);
