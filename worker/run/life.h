/* run/life.h - a task from the moment it has a slot until it gives it up: decide, commit, act, and again.
 *
 * Every commit is guarded by the task's fence, and memory follows what the store answers. That settles a
 * cancel against a finish, a takeover, and a worker that wakes from a pause. A step that cannot be committed
 * waits, in its slot, until the store is back. */
#pragma once

#include "run/lane.h"
#include "store/read.h"

struct runner;

struct runs *runs_new(struct runner *runner);
void runs_free(struct runs *runs); /* after the store */
size_t runs_count(const struct runs *runs);

/* Takes over the task, which is committed as Running, its slot and its place in the lane. `asked_at` is when
 * the worker began that commit, on the monotonic clock. */
void run_begin(struct runs *runs, struct task *task, const struct lane *lane, int slot, usec asked_at);

/* After a commit: lets the saves that it had no room for into the next. */
void runs_save_held(struct runs *runs);

/* The tickets of all running tasks, separated by commas, to free. */
char *runs_tickets(const struct runs *runs);

/* Adds the tasks that are in the middle of an action. */
void runs_survey(const struct runs *runs, struct survey *survey);

/* The store has shown this row. If its task runs here, it learns of a cancel or a takeover. */
void runs_notice(struct runs *runs, const struct task *row);

/* For a worker that is leaving: interrupts the actions that it will not wait for. */
void runs_wind_down(struct runs *runs);
