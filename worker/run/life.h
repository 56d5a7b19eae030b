/* run/life.h - a task from the moment it has a slot until it gives it up: decide, commit, act, and again.
 *
 * Every commit is guarded by the task's fence, and memory follows what the store answers. That settles a
 * cancel against a finish, a takeover, and a worker that wakes from a pause. A step that cannot be committed
 * waits, in its slot, until the store is back. */
#pragma once

#include "run/lane.h"
#include "task/task.h"

struct runs;

/* Takes over the task, which is committed as Running, its slot and its place in the lane. `asked_at` is when
 * the worker began that commit, on the monotonic clock. */
void run_begin(struct runs *runs, struct task *task, const struct lane *lane, int slot, usec asked_at);
