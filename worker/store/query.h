/* store/query.h - one transaction: its statements, and what became of it. */
#pragma once

#include <sys/queue.h>

#include "base/problem.h"
#include "store/statement.h"

/* Enough for a commit with every transition and every routine. */
enum { QUERY_MAX_STATEMENTS = 20 };

enum fate {
    FATE_COMMITTED,
    FATE_BLOCKED,     /* rolled back: it waited too long for a lock, or deadlocked */
    FATE_REFUSED,     /* rolled back: an error that some of its data may have caused */
    FATE_UNAVAILABLE, /* not sent, or rolled back for a reason that any other data would meet too */
    FATE_IN_DOUBT,    /* sent, and no answer came. It may commit even now */
};

/* Callers embed it, zeroed. */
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

    /* The link's own. */
    usec deadline;
    struct awaited {
        struct statement *statement;
        bool preparing;
    } awaited[2 * (QUERY_MAX_STATEMENTS + 3)]; /* what each result that is to come belongs to */
    size_t awaited_count, answered_count;
    TAILQ_ENTRY(query) queue;
};

struct statement *query_add(struct query *query, const char *sql);

/* Frees the statements, so that the query can be filled again. */
void query_clear(struct query *query);

void query_set_fate(struct query *query, enum fate fate, const char *cause);

/* Takes in a result that is an error. Returns true if all connections should be made anew. */
bool query_note_error(struct query *query, const PGresult *result, const char *connection);

/* The 503 that every failure of the store comes to. */
void problem_unavailable(struct problem *problem, const char *cause);

/* The 503 for a change that may have been made. */
void problem_unanswered(struct problem *problem, const struct problem *cause, const char *hint);
