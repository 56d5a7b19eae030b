#include "store/read.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/store.h"

enum { READS_AT_ONCE = 64 }; /* each may bring two megabytes */

/* A store that answers sooner than this does best with few and large queries, one at a time. */
#define DISTANT MILLISECOND

/* A query under way. */
struct flight {
    struct query query;
    struct reader *reader;
    struct read *reads[READS_AT_ONCE];
    size_t count;
};

struct reader {
    struct store *store;
    struct link *link;
    struct event *flush;
    TAILQ_HEAD(, read) pending;
    size_t flying; /* reads */
    usec shortest_trip;
};

static void answer(struct reader *reader, struct read *read, const struct problem *problem)
{
    store_count_load(reader->store, -1);
    read->done(read, read->found, problem);
}

static void fail_pending(struct reader *reader, usec asked_before, const struct problem *problem)
{
    struct read *read;

    while ((read = TAILQ_FIRST(&reader->pending)) != NULL && read->asked_at < asked_before) {
        TAILQ_REMOVE(&reader->pending, read, queue);
        answer(reader, read, problem);
    }
}

static void on_read(struct query *query)
{
    struct flight *flight = query->arg;
    struct reader *reader = flight->reader;
    const struct problem *problem = query->fate == FATE_COMMITTED ? NULL : &query->problem;

    if (problem == NULL) {
        reader->shortest_trip = MIN(reader->shortest_trip, clock_monotonic() - query->sent_at);
        ROW_EACH (row, query->statements[0].result)
            flight->reads[row.number]->found = row_task(&row);
    }
    query_clear(query);
    reader->flying -= flight->count;
    event_active(reader->flush, 0, 0); /* ahead of the replies, so that the store is not left idle */
    for (size_t i = 0; i < flight->count; i++)
        answer(reader, flight->reads[i], problem);
    if (problem != NULL)
        fail_pending(reader, clock_monotonic() - store_timeout(reader->store) / 2, problem);
    free(flight);
}

static bool may_send(const struct reader *reader)
{
    return reader->flying == 0 ||
           (reader->flying < READS_AT_ONCE && reader->shortest_trip > DISTANT && link_has_room(reader->link));
}

static void on_flush(evutil_socket_t socket, short what, void *arg)
{
    struct reader *reader = arg;
    struct read *read;

    (void)socket, (void)what;
    if (TAILQ_EMPTY(&reader->pending) || !may_send(reader))
        return;

    struct flight *flight = memory_new(1, sizeof *flight);
    flight->reader = reader;
    flight->query.done = on_read;
    flight->query.arg = flight;
    for (; reader->flying < READS_AT_ONCE && (read = TAILQ_FIRST(&reader->pending)) != NULL;
         reader->flying++) {
        TAILQ_REMOVE(&reader->pending, read, queue);
        flight->reads[flight->count++] = read;
    }

    struct statement *statement = query_add(&flight->query, "SELECT * FROM taskwell.read($1, $2)");
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < flight->count; i++)
        statement_text(statement, flight->reads[i]->id);
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < flight->count; i++)
        statement_text(statement, flight->reads[i]->tenant);
    link_send(reader->link, &flight->query);
}

void reader_read(struct reader *reader, struct read *read)
{
    store_count_load(reader->store, 1);
    read->found = NULL;
    read->asked_at = clock_monotonic();
    TAILQ_INSERT_TAIL(&reader->pending, read, queue);
    if (may_send(reader))
        event_active(reader->flush, 0, 0);
}

struct reader *reader_new(struct store *store)
{
    struct reader *reader = memory_new(1, sizeof *reader);

    reader->store = store;
    reader->link = store_link(
        store, (struct link_role){ .name = "taskwell read", .priority = ORDINARY, .pipelines = true });
    reader->flush = memory_require(event_new(store_loop(store), -1, 0, on_flush, reader));
    reader->shortest_trip = FOREVER;
    TAILQ_INIT(&reader->pending);
    return reader;
}

struct link *reader_link(const struct reader *reader)
{
    return reader->link;
}

void reader_free(struct reader *reader)
{
    struct problem problem;

    link_free(reader->link);
    problem_unavailable(&problem, "the worker is ending");
    fail_pending(reader, FOREVER, &problem);
    event_free(reader->flush);
    free(reader);
}
