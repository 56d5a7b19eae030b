/* store/write.h - a change to a task, and what the store answered. The types of sql/transitions, for C. */
#pragma once

#include <sys/queue.h>

#include "task/kind.h"

/* A transaction runs them in this order. */
enum write_type {
    WRITE_INSERT,
    WRITE_FINISH,  /* these three are a `save`: of a task that ends, */
    WRITE_SAVE,    /* of one that goes on or is parked, */
    WRITE_RESOLVE, /* and of one that has no slot */
    WRITE_CANCEL,
    WRITE_CLAIM,
    WRITE_PROBE,   /* an `insert` that only looks whether the ids are taken */
    WRITE_ROUTINE, /* any other: see struct routine */
    WRITE_TYPES = WRITE_ROUTINE
};

/* Writes that no slot bounds wait for the next transaction once this one is full. Each may bring a large row
 * back, so even a small one has its weight. */
enum { BATCH_WEIGHT = 4 << 20, INSERT_WEIGHT = 4 << 10, READING_WEIGHT = 32 << 10 };

enum presence { PRESENCE_ABSENT, PRESENCE_CREATED, PRESENCE_SAME, PRESENCE_CONFLICT };

struct newcomer {
    struct task *task; /* in the state that it is to have; brought up to date if it is created */

    enum presence presence;  /* an insert leaves a taken id ABSENT, for a probe to look at */
    usec head;               /* its place in the queue, if it is due at once */
    struct task *existing;   /* the caller's to free; only from a probe for one */
    struct problem *refusal; /* the caller's to free; why an insert left it ABSENT, if not for its id */

    size_t arrival; /* the store's own, like the next */
    bool brief;
};

/* The newcomers share one transaction. Only a single one can be Running. */
struct insert {
    struct newcomer **newcomers;
    size_t count;
    const struct task *parent; /* of a retry, which must still be there; else NULL */
    bool forced;               /* a retry that may be unsafe */
    bool atomic;               /* all are stored, or none */
    struct opening opening;    /* of a Running one */
};

struct save {
    struct task *task; /* brought up to date if it is saved, taking the step's texts */
    struct step *step;
    int32_t rewinds; /* of the store, when the task was read */

    bool saved; /* false if the task has changed hands or was cancelled */
    usec head;  /* the place in the queue of the task, if that is due at once */
};

struct cancel {
    const char *tenant, *id;

    struct task *task; /* the caller's to free; NULL if there is none */
    bool ended;        /* this write made it Cancelled */
    bool held;         /* it had a slot */
};

/* The ready tasks of one lane that are alike to the scheduler. */
enum stage { STAGE_UNTRIED, STAGE_TRIED, STAGE_IN_DOUBT };

struct level_key {
    const char *tenant, *kind, *target;
    enum stage stage;
    int priority;
};

struct claimed {
    struct task *task;
    bool notify_allowed; /* by some daemon; only of a draft from SQL */
    size_t weight;       /* only from a weighed claim */
};

struct claim {
    struct level_key level;
    usec head; /* none of its tasks comes earlier; moved on by the claim */
    unsigned wanted;
    bool newest, stray; /* see claim.sql */
    struct opening opening;

    struct claimed *tasks; /* the caller gives room for `wanted`, and frees those that come */
    unsigned count;
};

/* What the worker knows as it sends a commit. */
struct commit_context {
    int64_t lease, number;
    int32_t rewinds;
    usec steady;
};

struct statement;
struct write;
struct pg_result;

/* A transition that a file of its own encodes. A commit's writes of one routine share one statement, in the
 * order in which they were added. Their owners embed them, and find the rest by `arg`. */
struct routine {
    const char *sql;
    void (*encode)(struct statement *statement, struct write *const *writes, size_t count,
                   const struct commit_context *context);
    void (*decode)(const struct pg_result *result, struct write *const *writes, size_t count);
    bool goes_first; /* before the inserts, rather than after everything else */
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
        struct {
            const struct routine *routine;
            size_t weight; /* about the bytes that it sends and brings back; with 0 it never waits for room */
        };
    };
    bool rides; /* it counts on a slot that its transaction frees, and must share that one or none */

    /* Saves are answered first. The problem is a 503, or NULL if it committed. */
    void (*done)(struct write *write, enum write_outcome outcome, const struct problem *problem);
    void *arg;
    usec asked_at;  /* monotonic; set by the store */
    int64_t commit; /* its number, and how many rewinds the store had had by then; set by the store */
    int32_t rewinds;

    uint64_t group;
    TAILQ_ENTRY(write) queue;
};

TAILQ_HEAD(write_list, write);
