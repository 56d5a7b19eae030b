/* run/run.h - a task that has a slot, for life.c, which leads one, and runs.c, which looks after them all. */
#pragma once

#include "run/act.h"
#include "store/read.h"
#include "store/write.h"

struct run {
    struct runner *runner;
    struct task *task;
    int slot; /* SLOT_NONE once it is given up */
    bool in_lane;
    bool lost; /* the task has changed hands; only the end of the action is awaited */
    usec clock_offset;
    usec intended_at; /* monotonic: when the commit of the present step was first asked for */

    struct step step;
    struct act act;
    struct write save;
    uint64_t offer;
    bool may_have_landed; /* an earlier try to save this step was never answered */
    bool knew_of_cancel;  /* when it decided on this step */

    struct read read;
    char *announced_id, *announcement; /* for a `notify` delivery: whom it is about, and its payload */

    struct event *pause;
    void (*after_pause)(struct run *run);
    LIST_ENTRY(run) all;
    STAILQ_ENTRY(run) next_held;
};

struct runs {
    struct runner *runner;
    LIST_HEAD(, run) all;
    size_t count;
    STAILQ_HEAD(, run) held; /* their saves wait for the commit after the next */
};

/* Gives up all that the run holds, and frees it. The task's row stays as it is. */
void run_end(struct run *run);

/* Commits the run's step. */
void run_save(struct run *run);

/* For a worker that is leaving: whether it will not wait for an action that began then. */
bool run_outlasts_grace(const struct run *run, usec began_at);

void run_note_refusal(const struct run *run);
