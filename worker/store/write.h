/* store/write.h - every change to a task. All that is ready in one turn of the loop shares one commit.
 *
 * When a commit fails on a lock or on bad data, its writes are tried again in halves on a second connection,
 * and one that is still blocked by itself waits on a third. So nobody else waits for it. */
#pragma once

#include <sys/queue.h>

#include "task/step.h"

struct store;

/* A transaction runs them in this order. */
enum write_type { WRITE_INSERT, WRITE_SAVE, WRITE_CANCEL, WRITE_CLAIM, WRITE_TYPES };

enum entry_mode { ENTRY_RUN, ENTRY_QUEUE, ENTRY_PROBE };
enum verdict { VERDICT_CREATED, VERDICT_SAME, VERDICT_CONFLICT, VERDICT_ABSENT };

struct entry {
    struct task *task; /* brought up to date if it is created */
    enum entry_mode mode;

    enum verdict verdict;
    struct task *existing; /* the caller's to free; only for a write of one entry */
};

/* The entries share one transaction. */
struct insert {
    struct entry *entries;
    size_t count;
};

struct save {
    struct task *task; /* brought up to date if it is saved, taking the step's texts */
    struct step *step;

    bool saved; /* false if the task has changed hands or was cancelled */
};

struct cancel {
    const char *tenant, *id;

    struct task *task; /* the caller's to free; NULL if there is none */
    bool ended;        /* this write made it Cancelled */
};

/* A place in a lane's queue. */
struct place {
    int priority;
    usec due_at;
};

struct claim {
    const char *lane;
    unsigned wanted;
    int lowest;        /* priority */
    bool doubtful;     /* a task's first action makes it Unknown if the worker vanishes */
    struct place head; /* nothing of this priority is due earlier; moved on by the claim */

    struct task **tasks; /* the caller gives room for `wanted`, and frees those that come */
    unsigned count;
    bool exhausted; /* the lane has nothing more that is due */
};

enum write_outcome {
    WRITE_COMMITTED,
    WRITE_FAILED,   /* nothing was stored */
    WRITE_IN_DOUBT, /* it may commit even now; tasks that it took go back to the queue by themselves */
    WRITE_BOUNCED,  /* only for a rider: nothing was stored, through no certain fault of its own */
};

struct write {
    enum write_type type;
    union {
        struct insert insert;
        struct save save;
        struct cancel cancel;
        struct claim claim;
    };
    bool rides; /* added in before_commit(), and must share that transaction or none */
    bool apart; /* large or suspect, so it stays out of the shared transaction */

    /* Saves are answered first. The problem is a 503, or NULL if it committed. */
    void (*done)(struct write *write, enum write_outcome outcome, const struct problem *problem);
    void *arg;
    usec asked_at; /* monotonic; set by the store */

    unsigned group;
    TAILQ_ENTRY(write) queue;
};

/* The write, and all that it points to, must stay until it is answered. */
void store_write(struct store *store, struct write *write);

/* Has before_commit() called soon, even if no write is pending. */
void store_nudge(struct store *store);
