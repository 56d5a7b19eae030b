/* run/act.h - carries out one action of a task: a timer, a call or a child. */
#pragma once

#include "run/lane.h"
#include "task/step.h"

struct runner;

/* Embedded in a task's run, and used for each of its actions in turn. */
struct act {
    struct runner *runner;
    const struct lane *lane;
    observed_fn *observed;
    void *arg;

    const struct action *action; /* NULL between actions */
    usec began_at;               /* monotonic */
    unsigned calls;
    struct event *timer;
    struct call *call;
    struct child *child;
};

/* Calls back exactly once, after it has returned. `intended_at` is when the worker began to commit the
 * intent, on the monotonic clock. The action and the task must stay until then. */
void act_start(struct act *act, const struct action *action, const struct task *task, usec intended_at);

/* Cuts the action short. The callback may come before this returns. */
void act_interrupt(struct act *act);

/* Ends any action without a callback. */
void act_free(struct act *act);
