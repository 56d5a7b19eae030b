/* master/pid_file.h - how `stop`, `reload` and `status` find the master.
 *
 * The master keeps the file locked, and the lock names it, so a stale file or a reused pid misleads nobody.
 * Beside it, PATH.status has lines for people about the running daemon. */
#pragma once

#include <sys/types.h>

#include "base/problem.h"

struct pid_file {
    char *path;
    int fd;
};

/* Returns NULL on failure. */
struct pid_file *pid_file_create(const char *path, struct problem *problem);
void pid_file_remove(struct pid_file *file);

/* Replaces the status lines in one step. */
void pid_file_publish(const struct pid_file *file, const char *status);

/* *master is 0 if nothing runs. Not for the master itself, which would lose its lock. */
bool pid_file_find(const char *path, pid_t *master, struct problem *problem);

/* A string to free, empty if there is none. */
char *pid_file_status(const char *path);
