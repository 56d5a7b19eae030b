/* store/upkeep.h - the statements that a worker runs by the clock. Each is a job that the caller embeds,
 * zeroed but for its callback, and does not start again before it is answered. */
#pragma once

#include "store/link.h"
#include "store/write.h"

struct job {
    /* The problem is NULL on success. */
    void (*done)(struct job *job, const struct problem *problem);
    void *arg;

    int64_t count; /* tasks that were released or pruned */
    bool again;    /* there is more to do */

    void (*due_lane)(void *arg, const char *lane, struct place head, bool served); /* for store_poll() */

    struct store *store;
    void (*decode)(struct job *job, const PGresult *result);
    struct query query;
};

/* `held` lists the tickets of the tasks that the worker runs, and `lanes` those that it has settings for,
 * which need be given only once. Lists are separated by commas. Also settles the commits that were never
 * answered. */
void store_renew(struct store *store, struct job *job, const char *held, const char *lanes);
bool store_has_doubts(const struct store *store);

/* Releases the tasks of dead workers; see reap.sql. */
void store_reap(struct store *store, struct job *job, int64_t newest, const char *alive, bool in_touch);

/* Calls `due_lane` for each lane with due tasks, and sets the store's clock. */
void store_poll(struct store *store, struct job *job);

/* Counts the waiting tasks into the shared counters. */
void store_census(struct store *store, struct job *job);

/* Deletes some of the tasks that are past `retention`. */
void store_prune(struct store *store, struct job *job);
