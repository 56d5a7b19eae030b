#include "store/read.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/store.h"

enum { READS_AT_ONCE = 64 }; /* each may bring two megabytes */

struct reader {
    struct store *store;
    struct link *link;
    struct event *flush;
    TAILQ_HEAD(, read) pending;
    struct read *flying[READS_AT_ONCE];
    size_t flying_count;
    struct query query;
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
    struct reader *reader = query->arg;
    const struct problem *problem = query->fate == FATE_COMMITTED ? NULL : &query->problem;

    if (problem == NULL) {
        ROW_EACH (row, query->statements[0].result)
            reader->flying[row.number]->found = row_task(&row);
    }
    query_clear(query);
    event_active(reader->flush, 0, 0); /* ahead of the replies, so that the store is not left idle */
    for (size_t i = 0; i < reader->flying_count; i++)
        answer(reader, reader->flying[i], problem);
    if (problem != NULL)
        fail_pending(reader, clock_monotonic() - store_timeout(reader->store) / 2, problem);
    reader->flying_count = 0;
}

static void on_flush(evutil_socket_t socket, short what, void *arg)
{
    struct reader *reader = arg;
    struct read *read;

    (void)socket, (void)what;
    if (TAILQ_EMPTY(&reader->pending))
        return;
    while (reader->flying_count < READS_AT_ONCE && (read = TAILQ_FIRST(&reader->pending)) != NULL) {
        TAILQ_REMOVE(&reader->pending, read, queue);
        reader->flying[reader->flying_count++] = read;
    }

    struct statement *statement = query_add(&reader->query, "SELECT * FROM taskwell.read($1, $2)");
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < reader->flying_count; i++)
        statement_text(statement, reader->flying[i]->id);
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < reader->flying_count; i++)
        statement_text(statement, reader->flying[i]->tenant);
    link_send(reader->link, &reader->query);
}

void reader_read(struct reader *reader, struct read *read)
{
    store_count_load(reader->store, 1);
    read->found = NULL;
    read->asked_at = clock_monotonic();
    TAILQ_INSERT_TAIL(&reader->pending, read, queue);
    if (reader->flying_count == 0)
        event_active(reader->flush, 0, 0);
}

struct reader *reader_new(struct store *store)
{
    struct reader *reader = memory_new(1, sizeof *reader);

    reader->store = store;
    reader->link = store_link(
        store, (struct link_role){ .name = "taskwell read", .priority = ORDINARY, .pipelines = true });
    reader->flush = memory_require(event_new(store_loop(store), -1, 0, on_flush, reader));
    reader->query = (struct query){ .done = on_read, .arg = reader };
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
