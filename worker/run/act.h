/* run/act.h - carries out one action of a task. */
#pragma once

#include "action/tokens.h"
#include "run/stretches.h"
#include "store/control.h"

/* What all of a worker's actions are done with. */
struct means {
    struct store *store;
    struct link *query_link;
    struct caller *caller, *endpoint_caller;
    struct stretches *stretches;
};

/* Embedded in a task's run, and used for each of its actions in turn. */
struct act {
    const struct means *means;
    struct tokens *tokens;
    struct grant *grant;
    observed_fn *observed;
    void *arg;

    const struct action *action; /* NULL between actions */
    usec began_at, ends_at;      /* monotonic; the second only of an action that just waits */
    enum ending wait_ending;
    struct event *timer;
    struct call *call;
    struct loan loan; /* the token that the call bears, if any */
    struct token_waiter token_waiter;
    struct child *child;
    struct control_lookup *lookup;
};

/* Calls back exactly once, after it has returned. `intended_at` is when the worker began to commit the
 * intent, on the monotonic clock. The action and the task must stay until then. */
void act_start(struct act *act, const struct action *action, const struct task *task, usec intended_at);

/* Whether the action only lets time pass, until `ends_at`. */
bool act_is_waiting(const struct act *act);

/* Cuts the action short, unless the store is doing it. The callback may come before this returns. */
void act_interrupt(struct act *act);

/* Ends any action without a callback. Not while the store is doing it. */
void act_free(struct act *act);
