/* store/listing.h - reads that look at many tasks. They have a connection of their own, so a slow one delays
 * no task. Callbacks are called exactly once and borrow what they are given. A problem is a 503. */
#pragma once

#include "task/filter.h"

struct link;
struct store;

struct page {
    struct task **tasks; /* newest first; fewer than the limit if they are large */
    size_t count;
    bool more;
    int64_t matches; /* on all pages, up to one more than FILTER_MAX_COUNT; -1 if they were not counted */
};

typedef void page_fn(void *arg, const struct problem *problem, const struct page *page);
void store_list(struct store *store, struct link *link, const struct filter *filter, page_fn *answered,
                void *arg);

/* The open tasks of one tenant, kind, target, state and reason. */
struct tally {
    const char *tenant, *kind, *target, *reason;
    enum state state;
    int64_t count, needs_person;
};

typedef void summary_fn(void *arg, const struct problem *problem, const struct tally *tallies, size_t count);

/* A NULL tenant stands for all. */
void store_summary(struct store *store, struct link *link, const char *tenant, summary_fn *answered,
                   void *arg);
