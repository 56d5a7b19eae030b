#include "master/postgres/schema.h"

#include <libpq-fe.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/version.h"
#include "master/process.h"

#define MIGRATIONS "sql/migrations/"
#define VIEWS "sql/views/"

/* The name under which the functions and views are recorded. */
#define ROUTINES "routines"

/* The columns of sql/schema/installed.sql. */
enum { COLUMN_NAME, COLUMN_DIGEST, COLUMN_VERSION };

struct session {
    PGconn *connection;
    PGresult *installed; /* NULL if the database has no schema */
    char *digest;        /* of our functions and views */
    struct problem *problem;
};

static bool is_in(const struct embedded *file, const char *folder)
{
    return string_after(file->path, folder) != NULL;
}

/* A file of functions or views. */
static bool is_routine(const struct embedded *file)
{
    return is_in(file, "sql/") && !is_in(file, MIGRATIONS) && !is_in(file, "sql/schema/");
}

static const struct embedded *find_file(const char *path)
{
    for (const struct embedded *file = embedded_files; file->path != NULL; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}

static char *digest_routines(void)
{
    struct buffer text = { 0 };
    unsigned char digest[SHA256_DIGEST_LENGTH];

    for (const struct embedded *file = embedded_files; file->path != NULL; file++)
        if (is_routine(file))
            buffer_add_span(&text, file->content);
    SHA256((const unsigned char *)buffer_span(&text).at, text.size, digest);
    buffer_truncate(&text, 0);
    buffer_add_hex(&text, digest, sizeof digest);
    return buffer_take(&text);
}

/* libpq's message, on one line. */
static bool blame(const struct session *session, const char *what, const char *subject)
{
    struct buffer cause = { 0 };

    for (const char *rest = PQerrorMessage(session->connection); *(rest += strspn(rest, " \t\n")) != '\0';) {
        size_t size = strcspn(rest, " \t\n");
        buffer_printf(&cause, " %.*s", (int)size, rest);
        rest += size;
    }
    problem_say(session->problem, "%s%s:%s", what, subject, buffer_span(&cause).at);
    buffer_free(&cause);
    return false;
}

/* Returns rows to clear, or NULL. Only a file of one statement can take values. */
static PGresult *ask(const struct session *session, const char *path, int count, const char *const values[])
{
    const char *sql = find_file(path)->content.at;
    PGresult *result = count > 0 ? PQexecParams(session->connection, sql, count, NULL, values, NULL, NULL, 0)
                                 : PQexec(session->connection, sql);

    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK ||
        PQresultStatus(result) == PGRES_EMPTY_QUERY)
        return result;
    PQclear(result);
    blame(session, "the database refused ", path);
    return NULL;
}

static bool succeeded(PGresult *result)
{
    bool good = result != NULL;

    PQclear(result);
    return good;
}

static bool run(const struct session *session, const char *path)
{
    return succeeded(ask(session, path, 0, NULL));
}

static bool record(const struct session *session, const char *name, const char *digest)
{
    return succeeded(
        ask(session, "sql/schema/record.sql", 3, (const char *[]){ name, digest, TASKWELL_VERSION }));
}

static bool connect_to(struct session *session, const char *db_url)
{
    /* libpq's own complaint about a malformed URL would quote the password. */
    PQconninfoOption *parsed = PQconninfoParse(db_url, NULL);
    if (parsed == NULL) {
        problem_say(session->problem, "db_url is not a PostgreSQL connection string");
        return problem_hint(session->problem, "Write it as postgresql://user:password@host:5432/database, "
                                              "with special characters percent-encoded.");
    }
    PQconninfoFree(parsed);

    /* The URL overrides what stands before it. */
    const char *keys[] = { "connect_timeout", "target_session_attrs", "fallback_application_name",
                           "dbname",          "client_encoding",      NULL };
    const char *values[] = { "5", "read-write", "taskwell master", db_url, "UTF8", NULL };
    session->connection = memory_require(PQconnectdbParams(keys, values, true));
    if (PQstatus(session->connection) != CONNECTION_OK)
        return blame(session, "could not connect to the database", "");

    const char *encoding = PQparameterStatus(session->connection, "server_encoding");
    if (encoding != NULL && strcmp(encoding, "UTF8") != 0) {
        problem_say(session->problem, "database \"%s\" has encoding %s, not UTF8", PQdb(session->connection),
                    encoding);
        return problem_hint(session->problem,
                            "Create one with: createdb --encoding=UTF8 --template=template0 NAME");
    }
    return true;
}

static bool read_installed(struct session *session)
{
    PGresult *found = ask(session, "sql/schema/exists.sql", 0, NULL);
    bool exists = PQntuples(found) > 0;

    if (!succeeded(found))
        return false;
    return !exists || (session->installed = ask(session, "sql/schema/installed.sql", 0, NULL)) != NULL;
}

/* NULL if it is not installed. */
static const char *installed_digest(const struct session *session, const char *name)
{
    for (int row = 0; row < PQntuples(session->installed); row++)
        if (strcmp(PQgetvalue(session->installed, row, COLUMN_NAME), name) == 0)
            return PQgetvalue(session->installed, row, COLUMN_DIGEST);
    return NULL;
}

static bool is_missing(const struct session *session, const struct embedded *file)
{
    return is_in(file, MIGRATIONS) && installed_digest(session, file->path) == NULL;
}

static bool is_current(const struct session *session)
{
    for (const struct embedded *file = embedded_files; file->path != NULL; file++)
        if (is_missing(session, file))
            return false;
    return span_is(span_of(installed_digest(session, ROUTINES)), session->digest);
}

static bool is_not_newer(const struct session *session)
{
    for (int row = 0; row < PQntuples(session->installed); row++) {
        const char *name = PQgetvalue(session->installed, row, COLUMN_NAME);
        const char *version = PQgetvalue(session->installed, row, COLUMN_VERSION);

        if (strverscmp(version, TASKWELL_VERSION) > 0 || (strcmp(name, ROUTINES) != 0 && !find_file(name))) {
            problem_say(session->problem,
                        "the schema in database \"%s\" is newer than this program: taskwell %s installed %s",
                        PQdb(session->connection), version, name);
            return problem_hint(session->problem, "Upgrade taskwell on this host.");
        }
    }
    return true;
}

static bool run_routines(const struct session *session, bool views)
{
    for (const struct embedded *file = embedded_files; file->path != NULL; file++)
        if (is_routine(file) && is_in(file, VIEWS) == views && !run(session, file->path))
            return false;
    return true;
}

static bool install(const struct session *session)
{
    if (session->installed == NULL && !run(session, "sql/schema/create.sql"))
        return false;
    for (const struct embedded *file = embedded_files; file->path != NULL; file++)
        if (is_missing(session, file) && !(run(session, file->path) && record(session, file->path, "")))
            return false;

    /* Some functions return a view's rows, so the views come first. */
    return run_routines(session, true) && run_routines(session, false) &&
           record(session, ROUTINES, session->digest);
}

static bool tell_past(const struct session *session, enum past past)
{
    static const char *const files[] = { [PAST_NOTHING_LOST] = "sql/schema/nothing_lost.sql",
                                         [PAST_REWOUND] = "sql/schema/rewound.sql",
                                         [PAST_AS_FOUND] = "sql/schema/as_found.sql" };

    return past == PAST_UNSAID || run(session, files[past]);
}

/* A long migration says how far it is. */
static void show_progress(void *arg, const PGresult *notice)
{
    (void)arg;
    if (span_is(span_of(PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED)), "INFO"))
        log_info("MIGRATING", "progress", PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

/* Closing the connection rolls back what was not committed. */
static void end_session(struct session *session)
{
    PQclear(session->installed);
    PQfinish(session->connection);
    free(session->digest);
}

static void say_what_was_done(FILE *out, bool changed, enum past past)
{
    fputs(changed ? "the schema was installed or upgraded\n" : "the schema is up to date\n", out);
    if (past == PAST_NOTHING_LOST)
        fputs("the store is vouched for, and its tasks will go on\n", out);
    if (past == PAST_REWOUND)
        fputs("the store counts as rewound: its open orders and commands will be Unknown\n", out);
}

struct migration {
    const char *db_url;
    enum past past;
    FILE *out;
};

static bool migrate(const void *arg, struct problem *problem)
{
    const struct migration *migration = arg;
    struct session session = { .digest = digest_routines(), .problem = problem };
    bool good = connect_to(&session, migration->db_url) && run(&session, "sql/schema/begin.sql") &&
                read_installed(&session) && is_not_newer(&session);
    bool changes = good && !is_current(&session);

    if (good) {
        PQsetNoticeReceiver(session.connection, show_progress, NULL);
        good = (!changes || install(&session)) && tell_past(&session, migration->past) &&
               run(&session, "sql/schema/commit.sql");
    }
    end_session(&session);
    if (good && migration->out != NULL)
        say_what_was_done(migration->out, changes, migration->past);
    return good;
}

bool schema_migrate(const struct account *account, const char *db_url, enum past past, FILE *out,
                    struct problem *problem)
{
    struct migration migration = { db_url, past, out };

    return account ? process_run_as(account, migrate, &migration, problem) : migrate(&migration, problem);
}

bool schema_check(const char *db_url, struct problem *problem)
{
    struct session session = { .digest = digest_routines(), .problem = problem };
    bool good = connect_to(&session, db_url) && read_installed(&session) && is_not_newer(&session);

    if (good && !is_current(&session)) {
        problem_say(problem, "database \"%s\" has %s taskwell schema", PQdb(session.connection),
                    session.installed ? "an outdated" : "no");
        good = problem_hint(problem, "Run `taskwell migrate` with the same settings, then start again.");
    }
    end_session(&session);
    return good;
}
