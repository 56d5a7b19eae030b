#include "store/write.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/batch.h"
#include "store/private.h"

#define SHORT_LOCK_TIMEOUT (20 * MILLISECOND)
#define LONGEST_RUSH (2 * MILLISECOND)

/* Writes that no slot bounds wait for the next transaction once this one is full. Each may bring a large row
 * back, so even a small one has its weight. */
enum { BATCH_WEIGHT = 4 << 20, INSERT_WEIGHT = 16 << 10, CANCEL_WEIGHT = 128 << 10 };

enum role { SHARED, SIDE, PATIENT, ROLES };

struct writer {
    struct writers *all;
    struct link *link;
    struct event *flush, *urgent_flush;
    struct write_list pending;
    struct batch batch;
    bool busy;
};

struct writers {
    struct store *store;
    struct writer of[ROLES];
    struct event *lull;
    usec rush_began;     /* 0 unless urgent events have kept the loop to themselves since then */
    unsigned last_group; /* apart from the shared writer, a transaction is one group's writes */
};

static enum role role_of(const struct writer *writer)
{
    return (enum role)(writer - writer->all->of);
}

static void on_lull(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    ((struct writers *)arg)->rush_began = 0;
}

/* Commits and calls could keep a worker busy for ever. One that waits its turn lets all else run. */
static bool may_rush(struct writers *all)
{
    if (all->rush_began == 0) {
        all->rush_began = clock_monotonic();
        event_active(all->lull, 0, 0);
    }
    return clock_monotonic() - all->rush_began < LONGEST_RUSH;
}

/* Runs after whatever else is ready in this turn of the loop, so a busy worker batches by itself. */
static void schedule(struct writer *writer, enum loop_priority priority)
{
    if (!writer->busy)
        event_active(priority == URGENT && may_rush(writer->all) ? writer->urgent_flush : writer->flush, 0,
                     0);
}

static void enqueue(struct writer *writer, struct write *write)
{
    TAILQ_INSERT_TAIL(&writer->pending, write, queue);
    schedule(writer, write->type == WRITE_SAVE ? URGENT : ORDINARY);
}

static void answer(struct writers *all, struct write_list *list, struct write *write,
                   enum write_outcome outcome, const struct problem *problem)
{
    TAILQ_REMOVE(list, write, queue);
    all->store->load--;
    write->done(write, outcome, problem);
}

static void answer_all(struct writers *all, struct write_list *list, enum write_outcome outcome,
                       const struct problem *problem)
{
    for (struct write *write = TAILQ_FIRST(list), *next; write != NULL; write = next) {
        next = TAILQ_NEXT(write, queue);
        if (write->type == WRITE_SAVE)
            answer(all, list, write, outcome, problem);
    }
    while (!TAILQ_EMPTY(list))
        answer(all, list, TAILQ_FIRST(list), outcome, problem);
}

/* Narrows down which write was blocked or refused. */
static void set_aside(struct writer *writer)
{
    struct writers *all = writer->all;
    struct write_list *writes = &writer->batch.writes;
    const struct query *query = &writer->batch.query;
    size_t count = 0;

    for (struct write *write = TAILQ_FIRST(writes), *next; write != NULL; write = next) {
        next = TAILQ_NEXT(write, queue);
        if (write->rides)
            answer(all, writes, write, WRITE_BOUNCED, &query->problem);
        else
            count++;
    }
    bool culprit = role_of(writer) != SHARED && count == 1;
    if (culprit && (role_of(writer) == PATIENT || query->fate != FATE_BLOCKED)) {
        answer_all(all, writes, WRITE_FAILED, &query->problem);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct write *write = TAILQ_FIRST(writes);
        TAILQ_REMOVE(writes, write, queue);
        all->last_group += i == 0 || i == count / 2;
        write->group = all->last_group;
        enqueue(&all->of[culprit ? PATIENT : SIDE], write);
    }
}

static void doubt_ticket(struct tickets *tickets, int64_t ticket)
{
    tickets->doubted = memory_resize(tickets->doubted, tickets->doubted_count + 1, sizeof ticket);
    tickets->doubted[tickets->doubted_count++] = ticket;
}

static void note_commit_time(struct writer *writer, usec taken)
{
    struct store *store = writer->all->store;

    histogram_add(&store->setup.counters->commits, taken);
    /* Small steps follow the median, which one slow commit does not upset. */
    if (role_of(writer) == SHARED)
        store->commit_time += taken > store->commit_time ? 50 : -50;
}

static void on_batch_done(struct query *query)
{
    struct writer *writer = query->arg;
    struct store *store = writer->all->store;
    struct batch *batch = &writer->batch;

    /* Scheduled first, so that the next commit is on its way while this one's replies are written. */
    writer->busy = false;
    schedule(writer, URGENT);
    switch (query->fate) {
    case FATE_COMMITTED:
        note_commit_time(writer, clock_monotonic() - query->sent_at);
        batch_decode(batch, &store->setup);
        answer_all(writer->all, &batch->writes, WRITE_COMMITTED, NULL);
        break;
    case FATE_BLOCKED:
    case FATE_REFUSED:
        set_aside(writer);
        break;
    case FATE_UNAVAILABLE:
        answer_all(writer->all, &batch->writes, WRITE_FAILED, &query->problem);
        break;
    case FATE_IN_DOUBT:
        if (batch->ticket != 0)
            doubt_ticket(&store->tickets, batch->ticket);
        answer_all(writer->all, &batch->writes, WRITE_IN_DOUBT, &query->problem);
        break;
    }
    batch_clear(batch);
    if (role_of(writer) == SHARED)
        store->setup.after_commit(store->setup.arg);
}

static void fail_overdue(struct writer *writer)
{
    usec cutoff = clock_monotonic() - writer->all->store->setup.server->db_timeout;
    struct problem problem;
    struct write *write;

    while ((write = TAILQ_FIRST(&writer->pending)) != NULL && write->asked_at < cutoff) {
        problem_unavailable(&problem, "it did not answer in time");
        answer(writer->all, &writer->pending, write, WRITE_FAILED, &problem);
    }
}

/* 0 for a write that must go now. */
static size_t weight_of(const struct write *write)
{
    if (write->type == WRITE_INSERT && write->insert.entries->mode != ENTRY_RUN)
        return INSERT_WEIGHT + strlen(write->insert.entries->task->source);
    return write->type == WRITE_CANCEL ? CANCEL_WEIGHT : 0;
}

static void gather(struct writer *writer)
{
    struct write *first = TAILQ_FIRST(&writer->pending);
    size_t total = 0;

    for (struct write *write = first, *next; write != NULL && write->group == first->group; write = next) {
        size_t weight = weight_of(write);
        next = TAILQ_NEXT(write, queue);
        if (weight > 0 && total > BATCH_WEIGHT)
            continue;
        total += weight;
        TAILQ_REMOVE(&writer->pending, write, queue);
        TAILQ_INSERT_TAIL(&writer->batch.writes, write, queue);
    }
}

static void on_flush(evutil_socket_t socket, short what, void *arg)
{
    struct writer *writer = arg;
    struct store *store = writer->all->store;

    (void)socket, (void)what;
    if (writer->busy)
        return;
    writer->busy = true;
    fail_overdue(writer);
    if (role_of(writer) == SHARED)
        store->setup.before_commit(store->setup.arg);
    gather(writer);
    if (TAILQ_EMPTY(&writer->batch.writes)) {
        writer->busy = false;
        return;
    }
    if (batch_takes_tasks(&writer->batch))
        writer->batch.ticket = store->tickets.next++;
    batch_encode(&writer->batch, &store->setup, writers_floor(writer->all));
    link_send(writer->link, &writer->batch.query);
}

void store_write(struct store *store, struct write *write)
{
    /* Probes come in crowds under overload. They batch among themselves, and keep the shared commit short. */
    bool probe = write->type == WRITE_INSERT && write->insert.entries->mode == ENTRY_PROBE;

    store->load++;
    write->asked_at = clock_monotonic();
    write->group = write->apart ? ++store->writers->last_group : 0;
    enqueue(&store->writers->of[write->apart || probe ? SIDE : SHARED], write);
}

void store_nudge(struct store *store)
{
    schedule(&store->writers->of[SHARED], URGENT);
}

int64_t writers_floor(const struct writers *writers)
{
    int64_t floor = writers->store->tickets.next;

    for (enum role role = 0; role < ROLES; role++) {
        int64_t ticket = writers->of[role].batch.ticket;
        if (ticket != 0 && ticket < floor)
            floor = ticket;
    }
    return floor;
}

struct writers *writers_new(struct store *store)
{
    static const char *const names[ROLES] = { "taskwell write", "taskwell side", "taskwell patient" };
    struct writers *writers = memory_new(1, sizeof *writers);

    writers->store = store;
    writers->lull = memory_require(event_new(store->setup.loop, -1, 0, on_lull, writers));
    event_priority_set(writers->lull, LULL);
    for (enum role role = 0; role < ROLES; role++) {
        struct writer *writer = &writers->of[role];
        writer->all = writers;
        writer->link = store_link_new(store, names[role], role == PATIENT ? 0 : SHORT_LOCK_TIMEOUT,
                                      role == SHARED ? URGENT : ORDINARY);
        writer->flush = memory_require(event_new(store->setup.loop, -1, 0, on_flush, writer));
        writer->urgent_flush = memory_require(event_new(store->setup.loop, -1, 0, on_flush, writer));
        event_priority_set(writer->urgent_flush, URGENT);
        writer->batch.query = (struct query){ .done = on_batch_done, .arg = writer };
        writer->batch.patient = role == PATIENT;
        TAILQ_INIT(&writer->pending);
        TAILQ_INIT(&writer->batch.writes);
    }
    return writers;
}

void writers_free(struct writers *writers)
{
    struct problem problem;

    problem_unavailable(&problem, "the worker is ending");
    for (enum role role = 0; role < ROLES; role++) {
        link_free(writers->of[role].link);
        answer_all(writers, &writers->of[role].pending, WRITE_FAILED, &problem);
    }
    for (enum role role = 0; role < ROLES; role++) {
        event_free(writers->of[role].flush);
        event_free(writers->of[role].urgent_flush);
    }
    event_free(writers->lull);
    free(writers);
}
