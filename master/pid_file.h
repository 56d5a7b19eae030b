/* master/pid_file.h - how `stop`, `reload` and `status` find the master.
 *
 * The master keeps the file locked, and the lock names it, so a stale file or a reused pid misleads nobody.
 * Beside it, PATH.status has lines for people about the running daemon. That file has a fixed size and is
 * written in place, so that a full disk does not hide how a reload went. */
#pragma once

#include <sys/types.h>

#include "master/state_dir.h"
#include "settings/settings.h"

/* Returns NULL on failure. */
struct pid_file *pid_file_create(const char *path, const struct state_dir *state_dir,
                                 struct problem *problem);
void pid_file_remove(struct pid_file *file);

/* Replaces the status lines. */
void pid_file_publish(struct pid_file *file, const char *status);

/* Makes either file again if somebody has removed it. Call it now and then. */
void pid_file_tend(struct pid_file *file);

/* *master is 0 if nothing runs. Not for the master itself, which would lose its lock. */
bool pid_file_find(const struct server_settings *server, pid_t *master, struct problem *problem);

/* A string to free, empty if there is none. */
char *pid_file_status(const char *path);
