#include "master/postgres/postgres.h"

#include <errno.h>
#include <libpq-fe.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "master/postgres/cluster.h"
#include "master/process.h"
#include "master/throttle.h"

#define SHUTDOWN_PATIENCE (30 * SECOND)

/* Twice a worker's seven, since old and new workers overlap in a reload. The spare ones are for people, and
 * for workers of earlier reloads that still have a task. */
enum { CONNECTIONS_PER_WORKER = 14, SPARE_CONNECTIONS = 100 };

struct postgres {
    struct cluster cluster;
    char *url;
    pid_t server; /* 0 while it is down */
    struct throttle throttle;
};

/* What safety rests on is given here, where it overrides postgresql.conf. */
static bool start_server(struct postgres *postgres)
{
    const struct postgres_setup *setup = &postgres->cluster.setup;
    char *connections = string_format("--max_connections=%d",
                                      (int)setup->workers * CONNECTIONS_PER_WORKER + SPARE_CONNECTIONS);
    const char *argv[] = { "postgres",
                           "-D",
                           CLUSTER_PATH,
                           "-k", /* its socket goes here */
                           CLUSTER_PATH,
                           "--listen_addresses=",
                           setup->secluded ? "--port=" CLUSTER_SECLUDED_PORT : "--port=" CLUSTER_PORT,
                           "--cluster_name=taskwell",
                           setup->purpose == STORE_EPHEMERAL ? "--fsync=off" : "--fsync=on",
                           "--dynamic_shared_memory_type=mmap", /* systemd's RemoveIPC empties /dev/shm */
                           "--log_min_error_statement=panic",   /* these two keep payloads out of the log */
                           "--log_error_verbosity=terse",
                           connections,
                           NULL };
    pid_t server = cluster_spawn(&postgres->cluster, setup->account, argv, NULL);

    free(connections);
    postgres->throttle.started_at = clock_monotonic();
    postgres->server = server > 0 ? server : 0;
    return server > 0;
}

static bool has_ended(struct postgres *postgres, int *status)
{
    if (postgres->server == 0 || waitpid(postgres->server, status, WNOHANG) == 0)
        return false;
    postgres->server = 0;
    return true;
}

/* With no deadline, as recovery after a power cut takes as long as it takes. */
static bool await_server(struct postgres *postgres, struct problem *problem)
{
    int status;

    while (PQping(postgres->url) != PQPING_OK) {
        if (has_ended(postgres, &status))
            return cluster_blame(&postgres->cluster, "PostgreSQL", status, problem);
        if (!process_pause(problem))
            return false;
    }
    return true;
}

/* PGHOSTADDR, PGSERVICE and the like would lead us to somebody's own database. The password cannot, and the
 * settings may name it as a secret. */
static void forget_libpq_variables(void)
{
    PQconninfoOption *options = memory_require(PQconninfoParse("", NULL));

    for (const PQconninfoOption *option = options; option->keyword != NULL; option++)
        if (option->envvar != NULL && strcmp(option->keyword, "password") != 0)
            unsetenv(option->envvar);
    PQconninfoFree(options);
}

bool postgres_launch(struct postgres *postgres, struct problem *problem)
{
    if (!start_server(postgres))
        return problem_say(problem, "could not start the private PostgreSQL: %s", strerror(errno));
    return await_server(postgres, problem);
}

struct postgres *postgres_open(const struct postgres_setup *setup, struct problem *problem)
{
    struct postgres *postgres = memory_new(1, sizeof *postgres);

    if (cluster_open(&postgres->cluster, setup, problem)) {
        postgres->url =
            string_format("host=/proc/self/fd/%d port=%s user=" CLUSTER_ROLE " dbname=" CLUSTER_DATABASE
                          " connect_timeout=5",
                          postgres->cluster.folder, setup->secluded ? CLUSTER_SECLUDED_PORT : CLUSTER_PORT);
        forget_libpq_variables();
        if (postgres_launch(postgres, problem))
            return postgres;
    }
    postgres_close(postgres);
    return NULL;
}

static void end_server(struct postgres *postgres, int signal)
{
    usec deadline = clock_monotonic() + SHUTDOWN_PATIENCE;
    int status;

    if (postgres->server == 0)
        return;
    kill(postgres->server, signal);
    kill(postgres->server, SIGCONT);
    while (!has_ended(postgres, &status) && clock_monotonic() < deadline)
        process_await_signal(SECOND);
}

void postgres_halt(struct postgres *postgres)
{
    if (postgres->cluster.setup.purpose != STORE_EPHEMERAL)
        end_server(postgres, SIGINT);
    end_server(postgres, SIGQUIT); /* with no checkpoint, which loses nothing that was committed */
    end_server(postgres, SIGKILL);
}

void postgres_close(struct postgres *postgres)
{
    if (postgres == NULL)
        return;
    postgres_halt(postgres);
    cluster_close(&postgres->cluster);
    free(postgres->url);
    free(postgres);
}

const struct cluster *postgres_cluster(const struct postgres *postgres)
{
    return &postgres->cluster;
}

const char *postgres_url(const struct postgres *postgres)
{
    return postgres->url;
}

static void add_shell_word(struct buffer *out, const char *word)
{
    buffer_add_char(out, '\'');
    for (; *word != '\0'; word++) {
        if (*word == '\'')
            buffer_add_string(out, "'\\'");
        buffer_add_char(out, *word);
    }
    buffer_add_char(out, '\'');
}

void postgres_describe(const struct postgres *postgres, struct buffer *out)
{
    const char *path = postgres->cluster.path;

    /* A socket's path is short, and libpq splits hosts at commas. */
    bool direct =
        strlen(path) + sizeof "/.s.PGSQL." CLUSTER_PORT <= sizeof(struct sockaddr_un){ 0 }.sun_path &&
        !strchr(path, ',');

    buffer_add_string(out, direct ? "psql -h " : "env -C ");
    add_shell_word(out, path);
    buffer_printf(out, "%s -p " CLUSTER_PORT " -U " CLUSTER_ROLE " " CLUSTER_DATABASE,
                  direct ? "" : " psql -h /proc/self/cwd");
}

void postgres_tend(struct postgres *postgres)
{
    int status;

    if (has_ended(postgres, &status)) {
        log_error("POSTGRES_DIED", "ending", PROCESS_ENDING(status));
        throttle_note_end(&postgres->throttle, false);
    }
    if (postgres->server != 0 || !throttle_allows(&postgres->throttle, clock_monotonic()))
        return;
    if (start_server(postgres)) {
        log_info("POSTGRES_RESTARTED", "pid", LOG_NUMBER(postgres->server));
    } else {
        log_error("POSTGRES_NOT_STARTED", "error", strerror(errno));
        throttle_note_end(&postgres->throttle, false);
    }
}
