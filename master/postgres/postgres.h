/* master/postgres/postgres.h - the private PostgreSQL, for a daemon without db_url.
 *
 * Its data and its socket are in one folder that only its owner may enter, and it has no TCP. The server and
 * the workers reach that folder through an inherited descriptor, so the path may be of any length and may
 * lead through folders that are closed to them. It shuts down by itself when the master dies. */
#pragma once

#include "master/account.h"
#include "master/state_dir.h"

enum store_purpose {
    STORE_LASTING,
    STORE_EPHEMERAL, /* new, empty, not durable, and removed at the end */
    STORE_SUCCESSOR, /* new, empty, of the newest PostgreSQL, and removed at the end unless it was moved away
                      */
};

struct postgres_setup {
    const struct state_dir *state_dir;
    const struct account *account;
    int64_t workers;
    enum store_purpose purpose;
    bool secluded; /* its socket has another name, so that the store's usual clients cannot reach it */
};

/* Creates the store on first use. Returns once it takes connections, or NULL. */
struct postgres *postgres_open(const struct postgres_setup *setup, struct problem *problem);
void postgres_close(struct postgres *postgres);

/* For an upgrade. The server may be stopped, and started again, while the files stay open. */
const struct cluster *postgres_cluster(const struct postgres *postgres);
void postgres_halt(struct postgres *postgres);
bool postgres_launch(struct postgres *postgres, struct problem *problem);

/* Good in this process and its children. */
const char *postgres_url(const struct postgres *postgres);

/* A shell command that opens psql on it. */
void postgres_describe(const struct postgres *postgres, struct buffer *out);

/* Starts the server again if it has died. Call it now and then. */
void postgres_tend(struct postgres *postgres);
