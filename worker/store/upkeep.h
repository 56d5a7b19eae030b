/* store/upkeep.h - counts the open tasks, and deletes those that are past `retention`. */
#pragma once

#include "store/transaction.h"

/* Into the shared counters. */
void store_count_open(struct store *store, struct link *link, struct transaction *transaction);

struct pruning {
    struct transaction transaction;
    bool more;
};

void store_prune(struct store *store, struct link *link, struct pruning *pruning, usec retention);
