#include "test/support/postgres.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "test/support/stage.h"

/* Tests crash processes and never the machine, so they lose nothing without fsync. */
static const char server_settings[] = "listen_addresses = '127.0.0.1'\n"
                                      "unix_socket_directories = ''\n"
                                      "fsync = off\n"

                                      "max_connections = 400\n"
                                      "shared_buffers = 32MB\n"
                                      "max_wal_size = 256MB\n"
                                      "dynamic_shared_memory_type = mmap\n"
                                      "log_line_prefix = '%m %a %e '\n";

/* A daemon with commands refuses a server that they could enter. Roles that tests make need no password. */
static const char server_access[] = "local all all trust\n"
                                    "host all postgres 127.0.0.1/32 password\n"
                                    "host all all 127.0.0.1/32 trust\n"
                                    "host replication all 127.0.0.1/32 trust\n";

const char *postgres_program(const char *name)
{
    return text("%s/%s", getenv(POSTGRES_PROGRAMS), name);
}

static const char *template_folder(void)
{
    return text("%s/template", getenv(RUN_FOLDER));
}

const char *postgres_url(int port, const char *database)
{
    return text("postgresql://postgres@127.0.0.1:%d/%s?sslmode=disable&gssencmode=disable", port, database);
}

static void run_tool(const char *const argv[])
{
    const char *output = scratch("postgres-tools.log");

    require(process_wait(process_start_unprivileged(argv, output)) == 0, "%s failed: %s", argv[0],
            file_read(output));
}

static void run_statement(const struct postgres *postgres, const char *statement)
{
    PGconn *connection = PQconnectdb(postgres_url(postgres->port, "postgres"));
    PGresult *result = PQexec(connection, statement);
    const char *error = text("%s", PQerrorMessage(connection));

    PQclear(result);
    PQfinish(connection);
    require(*error == '\0', "%s: %s", statement, error);
}

static struct postgres *postgres_new(const char *folder)
{
    struct postgres *postgres = keep(memory_new(1, sizeof *postgres));

    *postgres = (struct postgres){ .folder = folder, .port = free_port() };
    postgres->log_file = scratch(text("postgres-%d.log", postgres->port));
    require(mkdir(folder, 0700) == 0, "could not make %s", folder);
    give_to_unprivileged(folder);
    return postgres;
}

void postgres_restart(struct postgres *postgres)
{
    const char *url = postgres_url(postgres->port, "postgres");

    postgres->pid = process_start_unprivileged(
        ARGS(postgres_program("postgres"), "-D", postgres->folder, "-p", text("%d", postgres->port)),
        postgres->log_file);
    for (struct polling polling = polling_begin(PATIENCE); PQping(url) != PQPING_OK;)
        require(process_is_alive(postgres->pid) && polling_pause(&polling), "PostgreSQL did not start: %s",
                file_read(postgres->log_file));
}

static void end_with(struct postgres *postgres, int signal)
{
    require(postgres->pid > 0, "PostgreSQL is not running");
    kill(postgres->pid, signal);
    process_wait(postgres->pid);
    postgres->pid = 0;
}

void postgres_stop(struct postgres *postgres)
{
    end_with(postgres, SIGINT);
}

void postgres_crash(struct postgres *postgres)
{
    end_with(postgres, SIGQUIT);
}

static struct postgres *start_copy(const char *folder)
{
    struct postgres *postgres = postgres_new(folder);

    run_tool(ARGS("cp", "-RT", template_folder(), folder));
    postgres_restart(postgres);
    return postgres;
}

static const char *next_folder(void)
{
    static int servers;

    return scratch(text("postgres-%d", ++servers));
}

struct postgres *postgres_start(void)
{
    return start_copy(next_folder());
}

/* The mount is in a namespace of the test's own, so it cannot outlive the test. */
struct postgres *postgres_start_on_disk(int megabytes)
{
    const char *disk = scratch("disk");

    if (mkdir(disk, 0777) != 0 || unshare(CLONE_NEWNS) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", disk, "tmpfs", 0, text("size=%dm", megabytes)) != 0) {
        fprintf(stderr, "skipped %s/%s: it needs the right to mount a tmpfs\n",
                criterion_current_test->category, criterion_current_test->name);
        cr_skip_test("cannot mount a tmpfs");
    }
    return start_copy(scratch("disk/postgres"));
}

/* `option` may be NULL. */
static void take_base_backup(const struct postgres *postgres, const char *folder, const char *option)
{
    run_tool(ARGS(postgres_program("pg_basebackup"), "--dbname", postgres_url(postgres->port, "postgres"),
                  "--pgdata", folder, "--checkpoint=fast", "--no-sync", "--no-manifest", option));
}

const char *postgres_copy_folder(const struct postgres *postgres)
{
    const char *copy = next_folder();

    take_base_backup(postgres, copy, NULL);
    return copy;
}

void postgres_put_back(struct postgres *postgres, const char *copy)
{
    postgres_crash(postgres);
    folder_remove(postgres->folder);
    run_tool(ARGS("cp", "-RTp", copy, postgres->folder));
    postgres_restart(postgres);
}

struct postgres *postgres_start_asynchronous_standby(struct postgres *primary)
{
    struct postgres *standby = postgres_new(next_folder());
    struct database *watch = database_on(primary);

    take_base_backup(primary, standby->folder, "--write-recovery-conf");
    postgres_restart(standby);
    eventually(same(sql(watch, "SELECT state FROM pg_stat_replication"), "streaming"));
    return standby;
}

struct postgres *postgres_start_standby(struct postgres *primary)
{
    struct postgres *standby = postgres_start_asynchronous_standby(primary);
    struct database *watch = database_on(primary);

    sql(watch, "ALTER SYSTEM SET synchronous_standby_names = '*'");
    sql(watch, "SELECT pg_reload_conf()");
    eventually(same(sql(watch, "SELECT sync_state FROM pg_stat_replication"), "sync"));
    return standby;
}

void postgres_promote(struct postgres *standby)
{
    run_statement(standby, "SELECT pg_promote()");
}

void postgres_freeze(struct postgres *postgres)
{
    process_signal_family(postgres->pid, SIGSTOP);
}

void postgres_thaw(struct postgres *postgres)
{
    process_signal_family(postgres->pid, SIGCONT);
}

static void find_programs(void)
{
    struct outcome found = run_program(ARGS("pg_config", "--bindir"), NULL);

    require(found.status == 0, "could not find PostgreSQL: %s", found.err);
    setenv(POSTGRES_PROGRAMS, text("%.*s", (int)strcspn(found.out, "\n"), found.out), true);
}

void postgres_prepare(void)
{
    struct postgres *template = postgres_new(template_folder());

    find_programs();
    setenv("PGPASSWORD", POSTGRES_PASSWORD, true);
    run_tool(ARGS(postgres_program("initdb"), "--pgdata", template->folder, "--username=postgres",
                  "--auth=trust", "--pwfile", scratch_file("password", POSTGRES_PASSWORD), "--encoding=UTF8",
                  "--no-locale", "--no-sync", "--wal-segsize=1"));
    give_to_unprivileged(scratch_file("template/postgresql.conf", server_settings));
    give_to_unprivileged(scratch_file("template/pg_hba.conf", server_access));
    postgres_restart(template);
    run_statement(template, "SET password_encryption = md5;" /* SCRAM is slow by design */
                            "ALTER ROLE postgres PASSWORD '" POSTGRES_PASSWORD "'");
    run_statement(template, "CREATE DATABASE " MIGRATED_DATABASE " STRATEGY file_copy");

    struct outcome migration =
        taskwell("migrate", "--db-url", postgres_url(template->port, MIGRATED_DATABASE));
    require(migration.status == 0, "taskwell migrate failed: %s%s", migration.out, migration.err);

    /* Fewer files make every copy quicker. */
    run_statement(template, "ALTER DATABASE template1 IS_TEMPLATE false");
    run_statement(template, "DROP DATABASE template1");
    postgres_stop(template);
    setenv(SHARED_PORT, text("%d", postgres_start()->port), true);
}
