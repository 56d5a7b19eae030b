#include "store/jobs/queues.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "shm/counters.h"
#include "store/row.h"
#include "store/transaction.h"

struct inquiry {
    struct query query;
    struct store *store;
    union {
        queue_list_fn *listed;
        queue_pause_fn *paused;
    };
    void *arg;
};

static struct inquiry *begin(struct store *store, void (*done)(struct query *query), void *arg)
{
    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);

    inquiry->query.done = done;
    inquiry->query.arg = inquiry;
    inquiry->store = store;
    inquiry->arg = arg;
    store_count_load(store, 1);
    return inquiry;
}

static void end(struct inquiry *inquiry)
{
    store_count_load(inquiry->store, -1);
    query_clear(&inquiry->query);
    free(inquiry);
}

static void add_queues(struct query *query, const char *tenant, int32_t most)
{
    struct statement *statement = query_add(query, "SELECT * FROM taskwell.queues($1, $2)");

    statement_text(statement, tenant);
    statement_integer(statement, most);
}

static struct queue_view read_queue(struct row *row)
{
    struct queue_view queue = { .tenant = row_text(row) };

    queue.name = row_text(row);
    queue.figures.paused = row_bool(row);
    queue.figures.queued = row_number(row);
    queue.figures.ready = row_number(row);
    queue.figures.running = row_number(row);
    queue.figures.unknown = row_number(row);
    queue.figures.oldest_age = row_number(row);
    queue.figures.workers = row_number(row);
    return queue;
}

/* Both come sorted by the queue's name. */
static void attach_workers(struct queue_view *queues, size_t count, struct queue_worker *workers,
                           const PGresult *result)
{
    struct queue_view *queue = queues;

    ROW_EACH (row, result) {
        const char *name = row_text(&row);
        struct queue_worker *worker = &workers[row.number];

        worker->name = row_text(&row);
        worker->seen_at = row_moment(&row);
        worker->running = row_number(&row);
        while (queue < queues + count && strcmp(queue->name, name) < 0)
            queue++;
        if (queue < queues + count && strcmp(queue->name, name) == 0 && queue->worker_count++ == 0)
            queue->workers = worker;
    }
}

static void on_listed(struct query *query)
{
    struct inquiry *inquiry = query->arg;

    if (query->fate != FATE_COMMITTED) {
        inquiry->listed(inquiry->arg, &query->problem, NULL);
        end(inquiry);
        return;
    }

    const PGresult *queue_rows = query->statements[0].result, *worker_rows = query->statements[1].result;
    size_t count = (size_t)PQntuples(queue_rows);
    struct queue_view *queues = memory_new(count, sizeof *queues);
    struct queue_worker *workers = memory_new((size_t)PQntuples(worker_rows), sizeof *workers);

    ROW_EACH (row, queue_rows)
        queues[row.number] = read_queue(&row);
    attach_workers(queues, count, workers, worker_rows);
    inquiry->listed(
        inquiry->arg, NULL,
        &(struct queue_list){ queues, MIN(count, QUEUES_MAX_LISTED), count <= QUEUES_MAX_LISTED });
    free(workers);
    free(queues);
    end(inquiry);
}

void store_list_queues(struct store *store, struct link *link, const char *tenant, queue_list_fn *answered,
                       void *arg)
{
    struct inquiry *inquiry = begin(store, on_listed, arg);

    inquiry->listed = answered;
    add_queues(&inquiry->query, tenant, QUEUES_MAX_LISTED + 1);

    struct statement *statement =
        query_add(&inquiry->query, "SELECT * FROM taskwell.queue_workers($1, $2, $3)");
    statement_text(statement, tenant);
    statement_integer(statement, QUEUES_MAX_LISTED);
    statement_integer(statement, QUEUE_MAX_WORKERS_LISTED);
    link_send(link, &inquiry->query);
}

void queue_count_share(struct store *store, const PGresult *result)
{
    struct counted_queues *counted = memory_new(1, sizeof *counted);

    ROW_EACH (row, result) {
        struct queue_view queue = read_queue(&row);
        struct counted_queue *entry = &counted->items[counted->count++];

        snprintf(entry->tenant, sizeof entry->tenant, "%s", queue.tenant);
        snprintf(entry->name, sizeof entry->name, "%s", queue.name);
        entry->figures = queue.figures;
    }
    segment_lock(store_segment(store));
    store_counters(store)->queues = *counted;
    segment_unlock(store_segment(store));
    free(counted);
}

void queue_count_add(struct query *query)
{
    add_queues(query, NULL, QUEUES_COUNTED);
}

static void on_paused(struct query *query)
{
    struct inquiry *inquiry = query->arg;
    struct problem problem = query->problem;
    bool stored = query->fate == FATE_COMMITTED &&
                  (row_bool(&(struct row){ .result = query->statements[0].result }) ||
                   problem_set(&problem, 409, "too_many", "%d queues are paused already", QUEUES_MAX_PAUSED));

    inquiry->paused(inquiry->arg, stored ? NULL : &problem);
    end(inquiry);
}

void store_pause_queue(struct store *store, struct link *link, const char *tenant, const char *queue,
                       bool paused, queue_pause_fn *answered, void *arg)
{
    struct inquiry *inquiry = begin(store, on_paused, arg);
    struct statement *statement = query_add(&inquiry->query, "SELECT taskwell.pause_queue($1, $2, $3, $4)");

    inquiry->paused = answered;
    statement_text(statement, tenant);
    statement_text(statement, queue);
    statement_bool(statement, paused);
    statement_integer(statement, QUEUES_MAX_PAUSED);
    link_send(link, &inquiry->query);
}
