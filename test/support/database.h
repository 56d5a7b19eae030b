/* support/database.h - a database for one test, and SQL on it as the superuser.
 *
 * With TEST_PGBOUNCER=1 in the environment, daemons reach every database through PgBouncer. */
#pragma once

#include <libpq-fe.h>

#include "test/support/postgres.h"

/* Also one session on the database: BEGIN lasts until COMMIT. It reconnects after the server was down. */
struct database {
    const char *name;
    int port;
    const char *url; /* what daemons are given */
    int url_port;
    bool pooled;
    PGconn *connection;
};

/* On the shared server. The first is migrated, the second has no schema. */
struct database *database_new(void);
struct database *database_new_empty(void);

/* The migrated database that a test's own server comes with. */
struct database *database_on(const struct postgres *postgres);

/* Another session on the same database. */
struct database *database_session(const struct database *database);

/* Makes `url` lead through a PgBouncer in transaction mode, unless it already does. */
void database_use_pgbouncer(struct database *database);

/* Runs one or more statements. Returns the last one's rows as `psql -At` prints them, less the final newline:
 * columns parted by |, rows by newlines, NULL as nothing. */
const char *sql(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);
int64_t sql_number(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);

/* Returns the SQLSTATE, or "" if all went well. */
const char *sql_error(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);

#define assert_sql(database, expected, ...)                                                                  \
    do {                                                                                                     \
        const char *rows_ = sql(database, __VA_ARGS__), *expected_ = (expected);                             \
        cr_assert(same(rows_, expected_), "got \"%s\", not \"%s\"", rows_, expected_);                       \
    } while (0)

/* A new session whose open transaction holds the task's row lock, until sql(session, "COMMIT"). */
struct database *lock_task(const struct database *database, const char *id);

/* How many sessions with that application_name wait for a lock in this database. It is a LIKE pattern. */
int lock_waiters(struct database *database, const char *application);

/* The task's state in the view, or "" if it has no row. */
const char *row_state(struct database *database, const char *id);

/* Counts the rows of the view that meet the SQL condition. */
int64_t rows_where(struct database *database, const char *condition);
