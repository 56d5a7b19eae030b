#include "test/support/database.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/client.h"
#include "test/support/stage.h"

struct session {
    struct database database;
    bool to_drop; /* it made its database, on the shared server */
    struct session *next;
};

static struct session *sessions;

static struct session *session_new(struct database database)
{
    struct session *session = keep(memory_new(1, sizeof *session));

    database.connection = NULL;
    *session = (struct session){ .database = database, .next = sessions };
    return sessions = session;
}

struct database *database_session(const struct database *database)
{
    return &session_new(*database)->database;
}

static struct session *open_database(int port, const char *name)
{
    struct session *session = session_new(
        (struct database){ .name = name, .port = port, .url = postgres_url(port, name), .url_port = port });

    if (same(getenv("TEST_PGBOUNCER"), "1"))
        database_use_pgbouncer(&session->database);
    return session;
}

struct database *database_on(const struct postgres *postgres)
{
    return &open_database(postgres->port, MIGRATED_DATABASE)->database;
}

static int shared_port(void)
{
    return (int)strtol(memory_require(getenv(SHARED_PORT)), NULL, 10);
}

/* Returns the error, or "". */
static const char *administer(const char *statement)
{
    PGconn *connection = PQconnectdb(postgres_url(shared_port(), "postgres"));

    PQclear(PQexec(connection, statement));
    const char *error = text("%s", PQerrorMessage(connection));
    PQfinish(connection);
    return error;
}

static struct database *create_from(const char *template)
{
    static int databases;
    const char *name = text("test_%d_%d", getpid(), ++databases);
    const char *error = administer(text("CREATE DATABASE %s TEMPLATE %s", name, template));

    require(*error == '\0', "could not create a database: %s", error);
    struct session *session = open_database(shared_port(), name);
    session->to_drop = true;
    return &session->database;
}

struct database *database_new(void)
{
    struct database *database = create_from(MIGRATED_DATABASE);

    sql(database, "SELECT taskwell.vouch()"); /* a copy would count as a store that went back in time */
    return database;
}

struct database *database_new_empty(void)
{
    return create_from("template0");
}

void databases_close(void)
{
    for (struct session *session = sessions; session != NULL; session = session->next) {
        PQfinish(session->database.connection);
        if (session->to_drop)
            administer(text("DROP DATABASE %s WITH (FORCE)", session->database.name));
    }
}

void database_use_pgbouncer(struct database *database)
{
    if (database->pooled)
        return;

    int port = free_port(), probe;
    const char *log = scratch(text("pgbouncer-%d.log", port));
    const char *users = scratch_file("pgbouncer-users", "\"postgres\" \"" POSTGRES_PASSWORD "\"\n");
    const char *settings = text("[databases]\n"
                                "* = host=127.0.0.1 port=%d user=postgres\n"
                                "[pgbouncer]\n"
                                "listen_addr = 127.0.0.1\n"
                                "listen_port = %d\n"
                                "unix_socket_dir =\n"
                                "auth_type = plain\n"
                                "auth_file = %s\n"
                                "pool_mode = transaction\n"
                                "max_client_conn = 400\n"
                                "server_round_robin = 1\n" /* so that state left in a session shows */
                                "server_login_retry = 0.2\n",
                                database->url_port, port, users);
    const char *program = file_exists("/usr/sbin/pgbouncer") ? "/usr/sbin/pgbouncer" : "pgbouncer";
    pid_t pid = process_start_unprivileged(
        ARGS(program, scratch_file(text("pgbouncer-%d.ini", port), settings)), log);

    for (struct polling polling = polling_begin(PATIENCE); (probe = socket_try(port)) < 0;)
        require(process_is_alive(pid) && polling_pause(&polling), "PgBouncer did not start: %s",
                file_read(log));
    close(probe);
    database->url = postgres_url(port, database->name);
    database->url_port = port;
    database->pooled = true;
}

static void ignore_notice(void *arg, const char *message)
{
    (void)arg, (void)message;
}

static PGconn *connection_of(struct database *database)
{
    /* The first read may find the server's goodbye, and only the second that it has gone. */
    PQconsumeInput(database->connection);
    if (PQconsumeInput(database->connection))
        return database->connection;
    PQfinish(database->connection);
    database->connection =
        PQconnectdb(text("%s&application_name=test&options=-cstatement_timeout%%3D%d",
                         postgres_url(database->port, database->name), (int)(PATIENCE / MILLISECOND)));
    require(PQstatus(database->connection) == CONNECTION_OK, "%s", PQerrorMessage(database->connection));
    PQsetNoticeProcessor(database->connection, ignore_notice, NULL);
    return database->connection;
}

struct answer {
    const char *rows, *sqlstate, *message;
};

static struct answer execute(struct database *database, const char *statements)
{
    PGresult *result = PQexec(connection_of(database), statements);
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    struct answer answer = { .message = text("%s", PQerrorMessage(database->connection)) };
    struct buffer rows = { 0 };

    for (int row = 0; row < PQntuples(result); row++)
        for (int column = 0; column < PQnfields(result); column++) {
            if (row > 0 || column > 0)
                buffer_add_char(&rows, column > 0 ? '|' : '\n');
            buffer_add_string(&rows, PQgetvalue(result, row, column));
        }
    answer.rows = keep(buffer_take(&rows));
    answer.sqlstate = sqlstate ? text("%s", sqlstate) : *answer.message ? "08006" : "";
    PQclear(result);
    return answer;
}

static const char *rows_of(struct database *database, const char *statements)
{
    struct answer answer = execute(database, statements);

    require(*answer.sqlstate == '\0', "%.500s: %s", statements, answer.message);
    return answer.rows;
}

const char *sql(struct database *database, const char *format, ...)
{
    return rows_of(database, FORMATTED(format));
}

int64_t sql_number(struct database *database, const char *format, ...)
{
    const char *statements = FORMATTED(format), *rows = rows_of(database, statements);
    char *end;
    int64_t number = strtoll(rows, &end, 10);

    require(end != rows, "%.500s gave \"%s\", which is no number", statements, rows);
    return number;
}

const char *sql_error(struct database *database, const char *format, ...)
{
    return execute(database, FORMATTED(format)).sqlstate;
}

struct database *lock_task(const struct database *database, const char *id)
{
    struct database *session = database_session(database);

    require(*sql(session, "BEGIN; SELECT 1 FROM taskwell.task WHERE id = $id$%s$id$ FOR UPDATE", id) != '\0',
            "there is no task \"%s\" to lock", id);
    return session;
}

int lock_waiters(struct database *database, const char *application)
{
    return (int)sql_number(
        database,
        "SELECT pg_stat_clear_snapshot();"
        "SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)"
        " WHERE NOT granted AND datname = current_database() AND application_name LIKE '%s'",
        application);
}

const char *row_state(struct database *database, const char *id)
{
    return sql(database, "SELECT state FROM taskwell.tasks WHERE id = $id$%s$id$", id);
}

int64_t rows_where(struct database *database, const char *condition)
{
    return sql_number(database, "SELECT count(*) FROM taskwell.tasks WHERE %s", condition);
}
