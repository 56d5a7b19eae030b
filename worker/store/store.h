/* store/store.h - what one worker's connections to PostgreSQL have in common: the way there, the clock, and
 * the marks. The other headers here say what is sent over them.
 *
 * Every callback is called exactly once, at the latest when its connection is freed, and never before its
 * call has returned. A problem is a 503. */
#pragma once

#include "base/steady.h"
#include "settings/settings.h"
#include "shm/marks.h"
#include "store/link.h"
#include "task/step.h"

struct store_setup {
    struct event_base *loop;
    const struct settings *settings;
    const char *url;
    struct segment *segment;
    struct marks *marks;
    unsigned worker;
    int64_t lease;
};

struct store *store_new(const struct store_setup *setup);

/* After all its links. */
void store_free(struct store *store);

struct event_base *store_loop(const struct store *store);
usec store_timeout(const struct store *store);
struct segment *store_segment(const struct store *store);
struct counters *store_counters(const struct store *store);

/* Unless it is to judge the store itself, a link runs nothing on a store that may have gone back in time. */
enum link_guard { GUARD_READS, GUARD_WRITES, GUARD_NOTHING };

struct link_role {
    const char *name;
    usec lock_timeout;
    enum loop_priority priority;
    enum link_guard guard;
    bool pipelines;
};

struct link *store_link(struct store *store, struct link_role role);

/* A commit of this worker has left work to do, and says so as a notification would: see follow.sql. The
 * listener must not write before it returns. */
void store_on_news(struct store *store, void (*heard)(void *arg, const char *news), void *arg);
void store_tell_news(struct store *store, const char *news);

/* See link_group_shrink(). */
void store_shrink_links(struct store *store);

/* How many operations wait or are under way. */
size_t store_load(const struct store *store);
void store_count_load(struct store *store, int change);

/* Takes in a row of wall time and the totals of steps; see clock.sql. */
void store_read_clock(struct store *store, const PGresult *result, usec asked_at);
const struct steady *store_clock(const struct store *store);

/* An event for this moment. */
struct task_event store_event(const struct store *store, enum event_type type);

/* This worker's mark. Whoever changes it notes it before acting on what the store answered. */
struct mark *store_mark(struct store *store);
void store_note_mark(struct store *store);

/* Adds the whole daemon's marks as a parameter. */
void store_add_marks(const struct store *store, struct statement *statement);

/* By the marks, the commit below which the log has all that a worker of this daemon ended. Else 0. */
int64_t store_logged_by(const struct store *store, int64_t lease);
