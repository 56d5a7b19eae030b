/* store/jobs/queues.h - how queues stand, and pausing one. Each callback borrows what it is given. */
#pragma once

#include "base/clock.h"
#include "base/problem.h"
#include "shm/queues.h"

struct link;
struct pg_result;
struct query;
struct store;

enum { QUEUES_MAX_LISTED = 1000, QUEUE_MAX_WORKERS_LISTED = 100, QUEUES_MAX_PAUSED = 1000 };

struct queue_worker {
    const char *name;
    usec seen_at;
    int64_t running;
};

struct queue_view {
    const char *tenant, *name;
    struct queue_figures figures;
    const struct queue_worker *workers;
    size_t worker_count;
};

struct queue_list {
    const struct queue_view *queues;
    size_t count;
    bool complete;
};

typedef void queue_list_fn(void *arg, const struct problem *problem, const struct queue_list *list);
void store_list_queues(struct store *store, struct link *link, const char *tenant, queue_list_fn *answered,
                       void *arg);

/* The problem is NULL once it is stored. Else it is a 503, or a 409 too_many. */
typedef void queue_pause_fn(void *arg, const struct problem *problem);
void store_pause_queue(struct store *store, struct link *link, const char *tenant, const char *queue,
                       bool paused, queue_pause_fn *answered, void *arg);

/* For another transaction: counts the fullest queues of all tenants, and puts its result into shared memory.
 */
void queue_count_add(struct query *query);
void queue_count_share(struct store *store, const struct pg_result *result);
