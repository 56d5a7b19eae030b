/* run/life.h - a task from the moment it has a slot until it gives it up: check, decide, commit, act, and
 * again.
 *
 * Every commit is guarded by the task's fence, and memory follows what the store answers. That settles a
 * cancel against a finish, a takeover, and a worker that wakes from a pause. A step that cannot be committed
 * waits, in its slot, until the store is back. */
#pragma once

#include "run/act.h"
#include "run/departure.h"
#include "run/report.h"
#include "store/changes.h"

struct runs_setup {
    struct means means;
    struct scheduler *scheduler;
    struct reader *reader;
    const struct reporter *reporter;
    const struct departure *departure;
};

/* All the tasks that have a slot on this worker. */
struct runs *runs_new(const struct runs_setup *setup);
void runs_free(struct runs *runs); /* after the store's links */
size_t runs_count(const struct runs *runs);

/* A start_fn, whose argument is the runs. A run never ends before this has returned. */
void run_begin(void *arg, const struct start *start);

/* Adds the number of each commit that took a task which still runs. */
void runs_list_commits(const struct runs *runs, struct numbers *commits);

/* Adds the tasks that are in the middle of an action. */
void runs_list_acting(const struct runs *runs, struct changes *changes);

/* The store has shown this row. If its task runs here, it learns of a cancel or a takeover. */
void runs_notice(struct runs *runs, const struct task *row);

/* For a worker that is leaving: interrupts the actions that it will not wait for. */
void runs_wind_down(struct runs *runs);
