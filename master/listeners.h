/* master/listeners.h - one SO_REUSEPORT socket for each worker position.
 *
 * The kernel spreads connections evenly over them. The master keeps them open, so connections wait for a
 * worker's replacement instead of being refused. */
#pragma once

#include "base/problem.h"

struct listeners {
    int *fds;
    size_t count;
    char *address; /* host:port, with the port that was chosen for 0 */
    bool loopback;
};

/* `listeners` starts out zeroed, and is for listeners_close() even after a failure. */
bool listeners_open(struct listeners *listeners, const char *listen, size_t count, struct problem *problem);

/* In a worker: closes all the others. */
int listeners_keep_one(const struct listeners *listeners, size_t position);

void listeners_close(struct listeners *listeners);
