/* master/workers.h - keeps a live worker at each listener: forks, watches, replaces and ends them. */
#pragma once

#include "master/isolation.h"
#include "master/listeners.h"
#include "master/state_dir.h"
#include "worker.h"

struct workers_setup {
    struct worker_setup worker; /* but for its entry, lease and listener */
    const struct account *account;
    struct isolation_plan *isolation;
    struct state_dir *state_dir;
    const struct listeners *listeners;
};

/* For shared memory: how many workers there may be at once, with those that reloads have replaced. */
unsigned workers_most(size_t listeners);

/* Borrows the setup, and reads it at each fork. Forks nothing yet. */
struct workers *workers_new(const struct workers_setup *setup);

/* Kills the workers that remain. */
void workers_free(struct workers *workers);

/* Does whatever is due. Call it after each signal, and several times a second. */
void workers_tend(struct workers *workers);

/* Each listener has a worker that has served with the store in reach. */
bool workers_is_ready(const struct workers *workers);

/* Whether the workers of earlier reloads, which still have tasks, leave room for a new set. */
bool workers_can_replace(const struct workers *workers);

/* Forks new workers. Each old one is told to retire once its successor can serve. */
void workers_replace(struct workers *workers);
bool workers_is_replacing(const struct workers *workers);

/* Tells the workers to stop, and kills those that outstay their grace. */
void workers_stop(struct workers *workers);
bool workers_is_empty(const struct workers *workers);

void workers_signal(const struct workers *workers, int signal);
