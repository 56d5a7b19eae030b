/* support/postgres.h - a PostgreSQL of the test's own, to stop, freeze or crash. All other tests share one.
 */
#pragma once

#include "test/support/process.h"

/* The superuser's. It is in every test's environment as PGPASSWORD. */
#define POSTGRES_PASSWORD "hunter2"

struct postgres {
    const char *folder, *log_file; /* each line of the log names its SQLSTATE */
    int port;
    pid_t pid; /* 0 while it is down */
};

/* Each returns once it takes connections. */
struct postgres *postgres_start(void);
struct postgres *postgres_start_standby(struct postgres *primary); /* commits on `primary` wait for it */
struct postgres *postgres_start_asynchronous_standby(struct postgres *primary);

/* With its files on a disk of that size, mounted at scratch("disk"). Skips the test where it cannot mount. */
struct postgres *postgres_start_on_disk(int megabytes);

void postgres_stop(struct postgres *postgres);
void postgres_crash(struct postgres *postgres); /* no checkpoint and no goodbye */
void postgres_restart(struct postgres *postgres);
void postgres_promote(struct postgres *standby);

/* Copies the data folder of a running server, and returns the copy's path. The second half stops the server
 * and starts it on that copy. */
const char *postgres_copy_folder(const struct postgres *postgres);
void postgres_put_back(struct postgres *postgres, const char *copy);

/* The path of one of PostgreSQL's programs, such as "pg_dump". */
const char *postgres_program(const char *name);

/* Every process of the server. */
void postgres_freeze(struct postgres *postgres);
void postgres_thaw(struct postgres *postgres);
