/* master/daemon.h - the master's life: it sets everything up, watches it, and takes it down again. */
#pragma once

#include "master/config.h"

/* The status line that reports the last reload, and how it begins if that failed. */
#define DAEMON_RELOAD_LINE "reload:   "
#define DAEMON_RELOAD_FAILED DAEMON_RELOAD_LINE "failed: "

/* The status line that names the settings that the last reload could not change. */
#define DAEMON_RESTART_LINE "restart:  needed for "

/* Takes over the config, and returns once the daemon has stopped. Tells the launcher at *channel when it
 * serves; if it never does, returns false. */
bool daemon_run(const struct options *options, struct config *config, int *channel, struct problem *problem);
