/* store/link.h - one connection to PostgreSQL, which runs transactions in order and never blocks.
 *
 * It connects when it has work, and again after any break. On a direct connection statements are prepared.
 * Behind a pooler they are not, and nothing outlives its transaction. */
#pragma once

#include "base/loop_priority.h"
#include "store/query.h"

struct event_base;

/* How many transactions a link that pipelines has under way at once. */
enum { LINK_DEPTH = 8 };

/* What one worker's links share. Starts out zeroed. */
struct link_group {
    LIST_HEAD(, link) links;
    unsigned demotions; /* raised when one finds that all should connect anew */
    bool is_pooling;
};

/* For a worker that a reload has replaced, of which there may be many. From now on its links pass idle
 * connections among themselves. Each call closes all the idle ones but one. */
void link_group_shrink(struct link_group *group);

struct link_setup {
    struct event_base *loop;
    const char *url;
    const char *name;  /* its application_name */
    usec timeout;      /* for waiting its turn, and again for each statement */
    usec lock_timeout; /* 0 for none */
    enum loop_priority priority;
    struct link_group *group;

    /* It sends transactions without waiting for the answers to earlier ones, except behind a pooler. Only for
     * quick ones: one that outlasts its time takes the others down with it. */
    bool pipelines;

    /* Fills in a statement that has to succeed before any other is run on a server's session. May be NULL. */
    void (*guard)(void *arg, struct statement *statement);
    void *guard_arg;
};

struct link *link_new(struct link_setup setup);
void link_send(struct link *link, struct query *query);

/* Whether it would send one more transaction behind those that are under way. */
bool link_has_room(const struct link *link);

/* For a link that has run LISTEN. A NULL payload says that the connection broke, and some may have been
 * missed. */
void link_on_notify(struct link *link, void (*notified)(void *arg, const char *payload), void *arg);

/* Fails all its queries. Their callbacks may send no more. */
void link_free(struct link *link);
