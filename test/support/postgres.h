/* support/postgres.h - a PostgreSQL of the test's own, to stop, freeze or crash. All other tests share one.
 */
#pragma once

#include "test/support/process.h"

struct postgres {
    const char *folder, *log_file; /* each line of the log names its SQLSTATE */
    int port;
    pid_t pid; /* 0 while it is down */
};

/* Both return once it takes connections. The standby is synchronous: commits on `primary` wait for it. */
struct postgres *postgres_start(void);
struct postgres *postgres_start_standby(struct postgres *primary);

/* With its files on a disk of that size, mounted at scratch("disk"). Skips the test where it cannot mount. */
struct postgres *postgres_start_on_disk(int megabytes);

void postgres_stop(struct postgres *postgres);
void postgres_crash(struct postgres *postgres); /* no checkpoint and no goodbye */
void postgres_restart(struct postgres *postgres);
void postgres_promote(struct postgres *standby);

/* Every process of the server. */
void postgres_freeze(struct postgres *postgres);
void postgres_thaw(struct postgres *postgres);
