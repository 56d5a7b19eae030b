/* master/spawner.h - starts one worker's commands under their own accounts.
 *
 * A worker has given up root and cannot. Its spawner stays root, has the same settings, and listens to
 * nothing but that worker. It forks a keeper for each run, and ends with the worker or the master. */
#pragma once

#include "master/isolation.h"

/* Returns its pid and the worker's end of their socket, or -1 with errno set. */
pid_t spawner_start(const struct isolation_plan *plan, int *socket);

/* Kills and reaps it. Does nothing for 0. */
void spawner_end(pid_t spawner);
