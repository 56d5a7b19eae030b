/* master/home.h - the state_dir, held by one daemon at a time.
 *
 * Its lock file carries two locks. A POSIX lock ends with the master, and refuses a second start at once.
 * An flock is inherited by the workers and the private PostgreSQL, so that a new master waits for the last
 * process of a killed one. */
#pragma once

#include "base/problem.h"

struct home {
    char *path; /* absolute */
    int folder, lock;
    char *name;         /* for worker_setup.home */
    int64_t lease_base; /* drawn from the name */
    int64_t last_lease;
};

/* Creates the folder if need be. Returns NULL on failure. */
struct home *home_enter(const char *state_dir, struct problem *problem);
void home_leave(struct home *home);

/* Higher than every lease that this home has given, in this run or an earlier one. */
int64_t home_next_lease(struct home *home);
