/* store/private.h - what the files of store/ share. */
#pragma once

#include "store/link.h"
#include "store/store.h"

struct tickets {
    int64_t next;
    int64_t *doubted; /* sent, never answered, and not yet settled by a renewal */
    size_t doubted_count;
};

struct store {
    struct store_setup setup;
    size_t load;
    unsigned demotions;
    usec clock_offset, commit_time;
    struct tickets tickets;

    struct writers *writers;
    struct reader *reader;
    struct link *read_link;    /* look-ups by id */
    struct link *query_link;   /* whatever may be slow */
    struct link *control_link; /* leases and polls */
};

struct link *store_link_new(struct store *store, const char *name, usec lock_timeout,
                            enum loop_priority priority);

struct writers *writers_new(struct store *store);
void writers_free(struct writers *writers);

/* The lowest ticket that is under way, or else the next. */
int64_t writers_floor(const struct writers *writers);

struct reader *reader_new(struct store *store);
void reader_free(struct reader *reader); /* after the read link */
