/* master/crew.h - keeps a live worker at each listener: forks, watches, replaces and ends them. */
#pragma once

#include "master/account.h"
#include "master/home.h"
#include "master/listeners.h"
#include "worker.h"

struct crew_setup {
    struct worker_setup worker; /* but for its seat, lease and listener */
    const struct account *account;
    struct home *home;
    const struct listeners *listeners;
};

/* Borrows the setup, and reads it at each fork. Forks nothing yet. */
struct crew *crew_new(const struct crew_setup *setup);

/* Kills the workers that remain. */
void crew_free(struct crew *crew);

/* Does whatever is due. Call it after each signal, and several times a second. */
void crew_tend(struct crew *crew);

/* Each listener has a worker that has served with the store in reach. */
bool crew_is_ready(const struct crew *crew);

/* Forks new workers. Each old one is told to retire once its successor can serve. */
void crew_replace(struct crew *crew);
bool crew_is_replacing(const struct crew *crew);

/* Tells the workers to stop, and kills those that outstay their grace. */
void crew_stop(struct crew *crew);
bool crew_is_empty(const struct crew *crew);

void crew_signal(const struct crew *crew, int signal);
