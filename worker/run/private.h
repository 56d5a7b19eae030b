/* run/private.h - what the files of run/ share. */
#pragma once

#include "run/runner.h"
#include "store/store.h"

struct runner {
    struct runner_setup setup;
    const struct server_settings *server;
    struct counters *counters;
    struct store *store;
    struct caller *caller;
    struct event *bell;

    struct queue *queue;
    struct admission *admission;
    struct runs *runs;
    struct watches *watches;
    struct chores *chores;

    enum leaving leaving;
    usec grace_ends; /* monotonic */
    bool store_in_reach;
    bool closing; /* the store is failing what is left, and takes nothing more */
};

/* Whether the worker can take on another request: else a 503. */
bool runner_has_room(const struct runner *runner, struct problem *problem);

/* Makes known that this worker's commit has left the task in its present state, which is not Running. */
void runner_report(struct runner *runner, const struct task *task);

/* An event for this moment. `clock_offset` is store_clock_offset(), now or when the task got its slot. */
struct task_event runner_event(const struct runner *runner, enum event_type type, usec clock_offset);
