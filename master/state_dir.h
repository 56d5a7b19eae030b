/* master/state_dir.h - the state_dir, held by one daemon at a time.
 *
 * Its lock file carries two locks. A POSIX lock ends with the master, and refuses a second start at once.
 * An flock is inherited by the workers and the private PostgreSQL, so that a new master waits for the last
 * process of a killed one. */
#pragma once

#include <sys/types.h>

#include "base/problem.h"

struct state_dir {
    char *path; /* absolute */
    int folder, lock;
    char *instance;     /* for worker_setup.instance */
    int64_t lease_base; /* drawn from the name */
    int64_t last_lease;
};

/* Creates the folder if need be. Returns NULL on failure. */
struct state_dir *state_dir_enter(const char *path, struct problem *problem);
void state_dir_leave(struct state_dir *state_dir);

/* Writes the path into the lock file, so that the master can be found though its PID file is gone. */
bool state_dir_note_pid_file(const struct state_dir *state_dir, const char *pid_file);

/* As file_locker(), but 0 also if the folder's master has another PID file. Not for the master itself. */
pid_t state_dir_master(const char *path, const char *pid_file);

/* Higher than every lease that this state_dir has given, in this run or an earlier one. */
int64_t state_dir_next_lease(struct state_dir *state_dir);
