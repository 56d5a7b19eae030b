/* worker/worker.h - one worker process: a single thread that serves requests and runs tasks.
 *
 * SIGTERM stops it. SIGHUP retires it: it takes no new connection or queued work, and ends once its tasks
 * have. SIGUSR1 reopens the log. It beats its entry's heartbeat several times a second. */
#pragma once

#include <openssl/types.h>

#include "settings/settings.h"
#include "shm/marks.h"
#include "shm/segment.h"

struct worker_setup {
    const struct settings *settings;
    struct segment *segment;
    struct marks *marks;
    unsigned number;      /* of its entry in shared memory */
    int64_t lease;        /* unique over all daemons, and rising within one instance */
    const char *instance; /* the same for daemons that cannot be alive at once, and else different */
    const char *db_url;   /* the user's database or the private one */
    int listener;         /* listening and non-blocking */
    SSL_CTX *tls;         /* NULL for plain HTTP */
};

/* Call it in the child, with those three signals blocked. Returns the exit status. */
int worker_run(const struct worker_setup *setup);

/* The longest that a worker takes to stop. */
usec worker_stop_limit(const struct settings *settings);
