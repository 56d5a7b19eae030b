/* schedule/levels.h - what this worker knows of the queue: the levels that have ready tasks, and its claims
 * on them.
 *
 * A level is the ready tasks of one lane, stage and priority. Polls and the worker's own commits make it
 * known, and a claim that falls short ends it. */
#pragma once

#include "schedule/grants.h"
#include "store/write.h"

/* A task that is committed as Running, with all that it holds. Whoever gets it takes over the task and the
 * opening. */
struct start {
    struct task *task;
    struct grant grant;
    struct opening opening;
    int64_t commit;
    int32_t rewinds;
    usec asked_at; /* monotonic: when the worker began that commit */
    bool notify_allowed, stray;
};

typedef void start_fn(void *arg, const struct start *start);

struct level {
    struct levels *levels;
    struct lane *lane;
    struct level_key key;
    usec head, news; /* `news` is the earliest place heard of during a claim, or FOREVER */
    struct want want;
    struct booking booking;
    struct write claim;
    LIST_ENTRY(level) of_lane;
    TAILQ_ENTRY(level) all;
    char names[];
};

struct levels {
    struct lane_table *lanes;
    struct grants *grants;
    start_fn *start;
    void *arg;
    TAILQ_HEAD(, level) all;
    size_t count;
    usec next_warning;
};

/* `allowed` says that some daemon has had settings for its lane. False if there is nothing to claim. */
bool levels_add(struct levels *levels, const struct level_key *key, usec head, bool allowed);

/* The same for a lane that the caller has found. */
void levels_note(struct levels *levels, struct lane *lane, const struct level_key *key, usec head);

/* The write that claims what the plan granted. Takes over the opening. */
struct write *level_claim(struct level *level, struct opening opening);

/* Its two halves, for another sort of write. The second starts the tasks, and may free the level. */
struct claim level_begin_claim(struct level *level, struct opening opening);
void level_end_claim(struct level *level, const struct write *write, struct claim *claim,
                     enum write_outcome outcome, bool has_more);

/* Moves the first of `all` to its end. */
void levels_rotate(struct levels *levels);

void levels_clear(struct levels *levels);
