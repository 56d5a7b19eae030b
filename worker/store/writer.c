#include "store/writer.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "shm/counters.h"
#include "store/batch.h"
#include "store/newcomers.h"
#include "store/store.h"

#define SHORT_LOCK_TIMEOUT (20 * MILLISECOND)

/* A patient write lets go and tries again before PostgreSQL, after a second, would end a deadlock at a user's
 * cost. */
#define PATIENT_LOCK_TIMEOUT (500 * MILLISECOND)

/* Writes that go apart do not wait for each other's answers, unless those under way weigh this much. */
enum { PIPELINE_WEIGHT = BATCH_WEIGHT / 8 };

enum role { SHARED, SIDE, PATIENT, ROLES };

/* The group of the writes that may share a transaction with any other. */
enum { SOCIABLE = 0 };

/* A transaction under way, or room for one. */
struct flight {
    struct channel *channel;
    struct batch batch;
    size_t weight;
    int32_t rewinds; /* as the worker knew them when it was sent */
};

struct channel {
    struct writer *writer;
    struct link *link;
    struct event *flush; /* the shared one is flushed by its caller */
    struct write_list pending;
    struct flight flights[LINK_DEPTH];
};

struct writer {
    struct store *store;
    struct channel channels[ROLES];
    struct event *note_logged;
    void (*committed)(void *arg, bool failed);
    void *arg;
    int64_t next_commit;
    struct numbers unanswered;
    uint64_t last_group; /* apart from the shared channel, a transaction is one group's writes */
};

static enum role role_of(const struct channel *channel)
{
    return (enum role)(channel - channel->writer->channels);
}

static void enqueue(struct channel *channel, struct write *write)
{
    TAILQ_INSERT_TAIL(&channel->pending, write, queue);
    if (role_of(channel) != SHARED)
        event_active(channel->flush, 0, 0);
}

static void answer(struct writer *writer, struct write_list *list, struct write *write,
                   enum write_outcome outcome, const struct problem *problem)
{
    TAILQ_REMOVE(list, write, queue);
    store_count_load(writer->store, -1);
    write->done(write, outcome, problem);
}

static void answer_all(struct writer *writer, struct write_list *list, enum write_outcome outcome,
                       const struct problem *problem)
{
    for (struct write *write = TAILQ_FIRST(list), *next; write != NULL; write = next) {
        next = TAILQ_NEXT(write, queue);
        if (write->type == WRITE_FINISH || write->type == WRITE_SAVE)
            answer(writer, list, write, outcome, problem);
    }
    while (!TAILQ_EMPTY(list))
        answer(writer, list, TAILQ_FIRST(list), outcome, problem);
}

/* Narrows down which write was blocked or refused. */
static void set_aside(struct channel *channel, struct batch *batch)
{
    struct writer *writer = channel->writer;
    struct write_list *writes = &batch->writes;
    const struct query *query = &batch->query;
    size_t count = 0;

    for (struct write *write = TAILQ_FIRST(writes), *next; write != NULL; write = next) {
        next = TAILQ_NEXT(write, queue);
        if (write->rides)
            answer(writer, writes, write, WRITE_BOUNCED, &query->problem);
        else
            count++;
    }
    bool culprit = role_of(channel) != SHARED && count == 1;
    if (culprit && query->fate != FATE_BLOCKED) {
        answer_all(writer, writes, WRITE_FAILED, &query->problem);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct write *write = TAILQ_FIRST(writes);
        TAILQ_REMOVE(writes, write, queue);
        writer->last_group += i == 0 || i == count / 2;
        write->group = writer->last_group;
        enqueue(&writer->channels[culprit ? PATIENT : SIDE], write);
    }
}

static void take_in_commit(struct store *store, struct batch *batch)
{
    store_mark(store)->commit = batch->commit;
    store_note_mark(store);
    store_read_clock(store, batch->query.statements[0].result, batch->query.sent_at);
    histogram_add(&store_counters(store)->commits, clock_monotonic() - batch->query.sent_at);
    batch_decode(batch);
    for (size_t i = 0; i < batch->news.count; i++)
        store_tell_news(store, batch->news.items[i]);
}

static void on_batch_done(struct query *query)
{
    struct flight *flight = query->arg;
    struct channel *channel = flight->channel;
    struct writer *writer = channel->writer;
    struct batch *batch = &flight->batch;

    if (query->fate == FATE_COMMITTED && flight->rewinds != store_mark(writer->store)->rewinds)
        query_set_fate(query, FATE_IN_DOUBT, "it has gone back in time since"); /* which may have undone it */
    switch (query->fate) {
    case FATE_COMMITTED:
        take_in_commit(writer->store, batch);
        answer_all(writer, &batch->writes, WRITE_COMMITTED, NULL);
        break;
    case FATE_BLOCKED:
    case FATE_REFUSED:
        set_aside(channel, batch);
        break;
    case FATE_UNAVAILABLE:
        if (query->met_full_disk)
            store_counters(writer->store)->disk_is_full = true;
        answer_all(writer, &batch->writes, WRITE_FAILED, &query->problem);
        break;
    case FATE_IN_DOUBT:
        numbers_add(&writer->unanswered, batch->commit);
        answer_all(writer, &batch->writes, WRITE_IN_DOUBT, &query->problem);
        break;
    }
    batch_clear(batch);
    flight->weight = 0;
    if (role_of(channel) == SHARED)
        writer->committed(writer->arg, query->fate == FATE_UNAVAILABLE || query->fate == FATE_IN_DOUBT);
    else
        event_active(channel->flush, 0, 0);
    event_active(writer->note_logged, 0, 0); /* behind the next commit */
}

static void fail_overdue(struct channel *channel)
{
    usec cutoff = clock_monotonic() - store_timeout(channel->writer->store);
    struct problem problem;
    struct write *write;

    while ((write = TAILQ_FIRST(&channel->pending)) != NULL && write->asked_at < cutoff) {
        problem_unavailable(&problem, "it did not answer in time");
        answer(channel->writer, &channel->pending, write, WRITE_FAILED, &problem);
    }
}

static size_t weight_of_newcomers(const struct insert *insert, size_t least)
{
    size_t weight = 0;

    for (size_t i = 0; i < insert->count; i++)
        weight += least + strlen(insert->newcomers[i]->task->source);
    return weight;
}

/* 0 for a write that must go now. */
static size_t weight_of(const struct write *write)
{
    if (write->type == WRITE_INSERT && write->insert.newcomers[0]->task->state != STATE_RUNNING)
        return weight_of_newcomers(&write->insert, INSERT_WEIGHT);
    if (write->type == WRITE_PROBE)
        return weight_of_newcomers(&write->insert, write->insert.count > 1 ? INSERT_WEIGHT : READING_WEIGHT);
    if (write->type == WRITE_ROUTINE)
        return write->weight;
    return write->type == WRITE_CANCEL ? READING_WEIGHT : 0;
}

static void send_batch(struct flight *flight)
{
    struct channel *channel = flight->channel;
    struct batch *batch = &flight->batch;
    struct store *store = channel->writer->store;
    uint64_t group = TAILQ_FIRST(&channel->pending)->group;

    for (struct write *write = TAILQ_FIRST(&channel->pending), *next; write != NULL && write->group == group;
         write = next) {
        size_t weight = weight_of(write);
        next = TAILQ_NEXT(write, queue);
        if (weight > 0 && flight->weight > BATCH_WEIGHT)
            continue;
        flight->weight += weight;
        TAILQ_REMOVE(&channel->pending, write, queue);
        TAILQ_INSERT_TAIL(&batch->writes, write, queue);
    }
    batch->commit = channel->writer->next_commit++;
    flight->rewinds = store_mark(store)->rewinds;
    batch_encode(batch, &(struct commit_context){ store_mark(store)->lease, batch->commit, flight->rewinds,
                                                  steady_now(store_clock(store), clock_monotonic()) });
    link_send(channel->link, &batch->query);
}

/* NULL if the first write has to wait. One that can share a transaction does, to be joined by others. */
static struct flight *next_flight(struct channel *channel)
{
    const struct write *first = TAILQ_FIRST(&channel->pending);
    struct flight *vacant = NULL;
    size_t flying = 0, weight = 0;

    for (struct flight *flight = channel->flights; flight < channel->flights + LINK_DEPTH; flight++) {
        if (flight->batch.commit == 0)
            vacant = flight;
        flying += flight->batch.commit != 0;
        weight += flight->weight;
    }
    if (first == NULL || flying == 0)
        return first ? vacant : NULL;
    return first->group != SOCIABLE && weight < PIPELINE_WEIGHT && link_has_room(channel->link) ? vacant
                                                                                                : NULL;
}

static void on_flush(evutil_socket_t socket, short what, void *arg)
{
    struct channel *channel = arg;

    (void)socket, (void)what;
    fail_overdue(channel);
    for (struct flight *flight; (flight = next_flight(channel)) != NULL;)
        send_batch(flight);
}

static void take(struct writer *writer, struct write *write, enum role role, uint64_t group)
{
    store_count_load(writer->store, 1);
    write->asked_at = clock_monotonic();
    write->group = group;
    enqueue(&writer->channels[role], write);
}

void writer_add(struct writer *writer, struct write *write)
{
    take(writer, write, SHARED, SOCIABLE);
}

bool writer_has_writes(const struct writer *writer)
{
    return !TAILQ_EMPTY(&writer->channels[SHARED].pending);
}

void writer_commit(struct writer *writer, void (*done)(void *arg, bool failed), void *arg)
{
    writer->committed = done;
    writer->arg = arg;
    send_batch(writer->channels[SHARED].flights);
}

void writer_fail_overdue(struct writer *writer)
{
    fail_overdue(&writer->channels[SHARED]);
}

void writer_send_apart(struct writer *writer, struct write *write)
{
    bool is_sociable =
        write->type == WRITE_PROBE || (write->type == WRITE_INSERT && insert_is_plain(&write->insert));

    take(writer, write, SIDE, is_sociable ? SOCIABLE : ++writer->last_group);
}

int64_t writer_oldest_open(const struct writer *writer)
{
    int64_t oldest = writer->next_commit;

    for (enum role role = 0; role < ROLES; role++)
        for (size_t i = 0; i < LINK_DEPTH; i++)
            if (writer->channels[role].flights[i].batch.commit != 0)
                oldest = MIN(oldest, writer->channels[role].flights[i].batch.commit);
    return oldest;
}

const struct numbers *writer_unanswered(const struct writer *writer)
{
    return &writer->unanswered;
}

void writer_settled(struct writer *writer, int64_t commit)
{
    struct numbers *unanswered = &writer->unanswered;

    for (size_t i = 0; i < unanswered->count; i++)
        if (unanswered->items[i] == commit)
            unanswered->items[i] = unanswered->items[--unanswered->count];
}

int64_t writer_logged(struct writer *writer)
{
    struct mark *mark = store_mark(writer->store);
    int64_t logged = writer_oldest_open(writer);

    for (size_t i = 0; i < writer->unanswered.count; i++)
        logged = MIN(logged, writer->unanswered.items[i]);
    log_flush();
    if (logged != mark->logged && mark->renewal != 0) {
        mark->logged = logged;
        store_note_mark(writer->store);
    }
    return logged;
}

static void on_note_logged(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    writer_logged(arg);
}

struct writer *writer_new(struct store *store)
{
    static const struct link_role roles[ROLES] = {
        [SHARED] = { "taskwell write", SHORT_LOCK_TIMEOUT, URGENT, GUARD_WRITES },
        [SIDE] = { "taskwell side", SHORT_LOCK_TIMEOUT, ORDINARY, GUARD_WRITES, .pipelines = true },
        [PATIENT] = { "taskwell patient", PATIENT_LOCK_TIMEOUT, ORDINARY, GUARD_WRITES },
    };
    struct writer *writer = memory_new(1, sizeof *writer);

    writer->store = store;
    writer->next_commit = 1;
    writer->note_logged = memory_require(event_new(store_loop(store), -1, 0, on_note_logged, writer));
    event_priority_set(writer->note_logged, URGENT);
    for (enum role role = 0; role < ROLES; role++) {
        struct channel *channel = &writer->channels[role];

        channel->writer = writer;
        channel->link = store_link(store, roles[role]);
        channel->flush = memory_require(event_new(store_loop(store), -1, 0, on_flush, channel));
        TAILQ_INIT(&channel->pending);
        for (struct flight *flight = channel->flights; flight < channel->flights + LINK_DEPTH; flight++) {
            flight->channel = channel;
            flight->batch.query = (struct query){ .done = on_batch_done, .arg = flight };
            TAILQ_INIT(&flight->batch.writes);
        }
    }
    return writer;
}

void writer_free(struct writer *writer)
{
    struct problem problem;

    problem_unavailable(&problem, "the worker is ending");
    for (enum role role = 0; role < ROLES; role++) {
        link_free(writer->channels[role].link);
        answer_all(writer, &writer->channels[role].pending, WRITE_FAILED, &problem);
    }
    for (enum role role = 0; role < ROLES; role++)
        event_free(writer->channels[role].flush);
    event_free(writer->note_logged);
    free(writer->unanswered.items);
    free(writer);
}
