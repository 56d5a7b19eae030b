/* master/launcher.h - whoever started the daemon and waits for it to serve: a shell, or systemd. */
#pragma once

#include "base/problem.h"

/* Forks into a new session with no terminal. The daemon gets true and a descriptor for launcher_release().
 * The caller's own process waits for that, and gets the daemon's verdict with *channel still -1. */
bool launcher_detach(int *channel, struct problem *problem);

/* NULL says that the daemon serves. Does nothing if *channel is -1, and leaves it so. */
void launcher_release(int *channel, const struct problem *failure);

/* Tells systemd, if it listens: "READY=1", "STOPPING=1". */
void launcher_notify(const char *state);
