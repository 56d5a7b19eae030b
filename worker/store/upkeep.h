/* store/upkeep.h - counts the open tasks, and deletes those that are past `retention`. */
#pragma once

#include "store/job.h"

/* Into the shared counters. */
void store_count_open(struct store *store, struct link *link, struct job *job);

struct pruning {
    struct job job;
    bool more;
};

void store_prune(struct store *store, struct link *link, struct pruning *pruning, usec retention);
