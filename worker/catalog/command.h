/* catalog/command.h - a program that tasks may run. */
#pragma once

#include "base/clock.h"
#include "base/lists.h"

/* What keeps a command from the daemon's store, files and processes. */
enum isolation { ISOLATION_SANDBOX, ISOLATION_ACCOUNT, ISOLATION_NONE };

struct command {
    char *name;
    struct words argv; /* items[count] is NULL */
    char *user;        /* NULL if not set */
    usec timeout;
    int64_t max_concurrent; /* 0 if not set */
    bool idempotent;
    struct numbers retry_schedule;

    /* No settings: the master fills these in. */
    enum isolation isolation;
    const struct words *hidden; /* for the sandbox: the paths that it covers */
    int spawner;                /* for an account: the socket to this worker's spawner */

    /* For `taskwell work`: it starts in our folder, the caller gives all its variables, and what it writes on
     * standard error is copied to ours. */
    bool at_home;
};
