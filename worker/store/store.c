#include "store/store.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "shm/counters.h"
#include "store/row.h"

struct store {
    struct store_setup setup;
    size_t load;
    struct link_group links;
    struct steady clock;
    struct mark mark;
    void (*heard)(void *arg, const char *news);
    void *heard_arg;
};

struct store *store_new(const struct store_setup *setup)
{
    struct store *store = memory_new(1, sizeof *store);

    store->setup = *setup;
    store->mark = (struct mark){ .lease = setup->lease, .complete = true };
    segment_lock(setup->segment);
    store->clock = counters_of(setup->segment)->clock;
    segment_unlock(setup->segment);
    if (!store->clock.known)
        store->clock.offset = clock_wall() - clock_monotonic();
    return store;
}

void store_free(struct store *store)
{
    free(store);
}

struct event_base *store_loop(const struct store *store)
{
    return store->setup.loop;
}

usec store_timeout(const struct store *store)
{
    return store->setup.settings->server.db_timeout;
}

struct segment *store_segment(const struct store *store)
{
    return store->setup.segment;
}

struct counters *store_counters(const struct store *store)
{
    return counters_of(store->setup.segment);
}

void store_on_news(struct store *store, void (*heard)(void *arg, const char *news), void *arg)
{
    store->heard = heard;
    store->heard_arg = arg;
}

void store_tell_news(struct store *store, const char *news)
{
    store->heard(store->heard_arg, news);
}

static void guard(const struct store *store, struct statement *statement, bool writes)
{
    statement->sql = "SELECT taskwell.check_trust(nullif($1, 0), $2)";
    statement_bigint(statement, writes ? store->setup.lease : 0);
    store_add_marks(store, statement);
}

static void guard_reads(void *arg, struct statement *statement)
{
    guard(arg, statement, false);
}

static void guard_writes(void *arg, struct statement *statement)
{
    guard(arg, statement, true);
}

struct link *store_link(struct store *store, struct link_role role)
{
    return link_new((struct link_setup){
        .loop = store->setup.loop,
        .url = store->setup.url,
        .name = role.name,
        .timeout = store_timeout(store),
        .lock_timeout = role.lock_timeout,
        .priority = role.priority,
        .group = &store->links,
        .pipelines = role.pipelines,
        .guard = role.guard == GUARD_NOTHING  ? NULL
                 : role.guard == GUARD_WRITES ? guard_writes
                                              : guard_reads,
        .guard_arg = store,
    });
}

void store_shrink_links(struct store *store)
{
    link_group_shrink(&store->links);
}

size_t store_load(const struct store *store)
{
    return store->load;
}

void store_count_load(struct store *store, int change)
{
    store->load += (size_t)change;
}

void store_read_clock(struct store *store, const PGresult *result, usec asked_at)
{
    struct row row = { .result = result };
    struct clock_reading reading = { .wall = row_moment(&row),
                                     .asked_at = asked_at,
                                     .answered_at = clock_monotonic() };

    reading.gained = row_number(&row);
    reading.lost = row_number(&row);

    usec step = steady_learn(&store->clock, &reading);
    if (step != 0)
        log_warn("CLOCK_STEPPED", "milliseconds", LOG_NUMBER(step / MILLISECOND));
    segment_lock(store->setup.segment);
    struct steady *shared = &store_counters(store)->clock;
    if (store->clock.gained >= shared->gained && store->clock.lost >= shared->lost)
        *shared = store->clock;
    segment_unlock(store->setup.segment);
}

const struct steady *store_clock(const struct store *store)
{
    return &store->clock;
}

struct task_event store_event(const struct store *store, enum event_type type)
{
    usec now = clock_monotonic();

    return (struct task_event){ .type = type,
                                .catalog = &store->setup.settings->catalog,
                                .now = steady_now(&store->clock, now),
                                .latest = steady_latest(&store->clock, now),
                                .wall = steady_wall(&store->clock, now),
                                .dice = (uint32_t)mrand48() };
}

struct mark *store_mark(struct store *store)
{
    return &store->mark;
}

void store_note_mark(struct store *store)
{
    marks_note(store->setup.marks, store->setup.worker, &store->mark);
}

void store_add_marks(const struct store *store, struct statement *statement)
{
    struct mark marks[MARKS_MAX];
    size_t count = marks_list(store->setup.marks, marks);

    statement_begin_array(statement, ELEMENT_ROW);
    for (const struct mark *mark = marks; mark < marks + count; mark++) {
        statement_begin_row(statement);
        statement_bigint(statement, mark->lease);
        statement_bigint(statement, mark->commit);
        statement_bigint(statement, mark->renewal);
        statement_integer(statement, mark->rewinds);
        statement_bool(statement, mark->synchronous);
        statement_bool(statement, mark->complete);
    }
    statement_end_array(statement);
}

int64_t store_logged_by(const struct store *store, int64_t lease)
{
    struct mark marks[MARKS_MAX];

    for (size_t left = marks_list(store->setup.marks, marks); left > 0; left--)
        if (marks[left - 1].lease == lease)
            return marks[left - 1].logged;
    return 0;
}
