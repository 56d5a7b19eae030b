/* store/store.h - one worker's way to PostgreSQL. The other headers here say what it does.
 *
 * Every callback is called exactly once, at the latest from store_free(), and never before its call has
 * returned. */
#pragma once

#include "settings/settings.h"
#include "shm/counters.h"

struct event_base;

struct store_setup {
    struct event_base *loop;
    const struct server_settings *server;
    const char *url, *home;
    int64_t lease;
    struct counters *counters;

    /* Called just before the gathered writes go out. All the saves then pending, and all the writes that are
     * added meanwhile, share one transaction. */
    void (*before_commit)(void *arg);
    /* Called when every write of that transaction has been answered or set aside. */
    void (*after_commit)(void *arg);
    void *arg;
};

struct store *store_new(const struct store_setup *setup);

/* Callbacks that it calls may ask nothing more of the store. */
void store_free(struct store *store);

/* How many operations wait or are under way. */
size_t store_load(const struct store *store);

/* How long the shared commit has taken of late. */
usec store_commit_time(const struct store *store);

/* What to add to the monotonic clock to get the store's time. */
usec store_clock_offset(const struct store *store);
