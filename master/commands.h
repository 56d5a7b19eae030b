/* master/commands.h - the commands that act on this host's daemon. Each returns the exit status, and has
 * filled in the problem if that is EXIT_FAILURE. */
#pragma once

#include "master/config.h"

enum { EXIT_USAGE = 2, EXIT_NOT_RUNNING = 3 };

typedef int command_fn(const struct options *options, struct problem *problem);

/* commands.c */
command_fn command_start, command_migrate, command_upgrade, command_check;

/* control.c */
command_fn command_stop, command_reload, command_status;

/* Writes "taskwell: PREFIXdetail" and the hint to standard error. */
void command_complain(const char *prefix, const struct problem *problem);
