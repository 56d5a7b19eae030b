/* store/link.h - one connection to PostgreSQL, which runs one transaction at a time and never blocks.
 *
 * It connects when it has work, and again after any break. On a direct connection statements are prepared.
 * Behind a pooler they are not, and nothing outlives its transaction. */
#pragma once

#include <sys/queue.h>

#include "base/loop_priority.h"
#include "base/problem.h"
#include "store/statement.h"

struct event_base;

enum { QUERY_MAX_STATEMENTS = 14 };

enum fate {
    FATE_COMMITTED,
    FATE_BLOCKED,     /* rolled back: it waited too long for a lock, or deadlocked */
    FATE_REFUSED,     /* rolled back: an error that some of its data may have caused */
    FATE_UNAVAILABLE, /* not sent, or rolled back for a reason that any other data would meet too */
    FATE_IN_DOUBT,    /* sent, and no answer came. It may commit even now */
};

/* One transaction. Callers embed it, zeroed. */
struct query {
    /* Called exactly once, and never before link_send() has returned. It must call query_clear(). */
    void (*done)(struct query *query);
    void *arg;

    struct statement statements[QUERY_MAX_STATEMENTS];
    size_t count;
    bool is_patient; /* it may take as long as it takes */

    /* For `done`. The statements have their results only if it committed; else the problem is a 503. */
    enum fate fate;
    struct problem problem;
    bool met_full_disk;
    usec sent_at; /* monotonic */

    usec deadline;
    TAILQ_ENTRY(query) queue;
};

struct statement *query_add(struct query *query, const char *sql);

/* Frees the statements, so that the query can be filled again. */
void query_clear(struct query *query);

/* The 503 that every failure of the store comes to. */
void problem_unavailable(struct problem *problem, const char *cause);

/* What one worker's links share. Starts out zeroed. */
struct link_group {
    LIST_HEAD(, link) links;
    unsigned demotions; /* raised when one finds that all should connect anew */
    bool is_pooling;
};

/* For a worker that a reload has replaced, of which there may be many. From now on its links pass idle
 * connections among themselves. Each call closes all the idle ones but one. */
void link_group_shrink(struct link_group *group);

/* The 503 for a change that may have been made. */
void problem_unanswered(struct problem *problem, const struct problem *cause, const char *hint);

struct link_setup {
    struct event_base *loop;
    const char *url;
    const char *name;  /* its application_name */
    usec timeout;      /* for waiting its turn, and again for each statement */
    usec lock_timeout; /* 0 for none */
    enum loop_priority priority;
    struct link_group *group;

    /* Fills in a statement that has to succeed before any other is run on a server's session. May be NULL. */
    void (*guard)(void *arg, struct statement *statement);
    void *guard_arg;
};

struct link *link_new(struct link_setup setup);
void link_send(struct link *link, struct query *query);

/* For a link that has run LISTEN. A NULL payload says that the connection broke, and some may have been
 * missed. */
void link_on_notify(struct link *link, void (*notified)(void *arg, const char *payload), void *arg);

/* Fails all its queries. Their callbacks may send no more. */
void link_free(struct link *link);
