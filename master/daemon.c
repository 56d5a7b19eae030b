#include "master/daemon.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/times.h"
#include "base/utf8.h"
#include "base/version.h"
#include "master/launcher.h"
#include "master/pid_file.h"
#include "master/postgres/postgres.h"
#include "master/postgres/schema.h"
#include "master/process.h"
#include "master/secrets_key.h"
#include "master/workers.h"
#include "shm/counters.h"

#define STARTUP_PATIENCE (30 * SECOND)
#define ROUND (100 * MILLISECOND)
#define RELOAD_ROUND (5 * MILLISECOND)

struct daemon {
    const struct options *options;
    struct config *config;
    struct state_dir *state_dir;
    struct pid_file *pid_file;
    char *log_file; /* NULL for standard error */
    struct listeners listeners;
    struct postgres *postgres; /* NULL on the user's database */
    struct workers_setup workers_setup;
    struct workers *workers;
    bool reloading;
};

static bool open_log(struct daemon *daemon, const struct server_settings *server, struct problem *problem)
{
    char *path = string_copy(server->log_file);

    if (path == NULL && !daemon->options->foreground)
        path = string_format("%s/taskwell.log", daemon->state_dir->path);
    if (!log_open(path, problem)) {
        free(path);
        return false;
    }
    free(daemon->log_file);
    daemon->log_file = path;
    if (!daemon->options->foreground)
        log_capture_stderr();
    return true;
}

static bool check_job(const void *db_url, struct problem *problem)
{
    return schema_check(db_url, problem);
}

static bool open_store(struct daemon *daemon, struct problem *problem)
{
    const struct config *config = daemon->config;
    const struct server_settings *server = &config->settings->server;

    if (server->db_url != NULL && !daemon->options->ephemeral)
        return process_run_as(&config->account, check_job, server->db_url, problem);

    struct postgres_setup setup = { daemon->state_dir, &config->account, server->workers,
                                    daemon->options->ephemeral ? STORE_EPHEMERAL : STORE_LASTING };
    daemon->postgres = postgres_open(&setup, problem);
    return daemon->postgres != NULL &&
           schema_migrate(&config->account, postgres_url(daemon->postgres), PAST_UNSAID, NULL, problem);
}

static bool provide_key(const struct daemon *daemon, struct config *config, struct problem *problem)
{
    return daemon->postgres == NULL ||
           secrets_key_provide(daemon->state_dir, &config->settings->catalog, problem);
}

/* Workers that are forked from now on get the current config. */
static void brief_workers(struct daemon *daemon)
{
    struct config *config = daemon->config;
    struct worker_setup *worker = &daemon->workers_setup.worker;

    daemon->workers_setup.account = &config->account;
    daemon->workers_setup.isolation = &config->isolation;
    worker->settings = config->settings;
    worker->tls = config->tls;
    worker->db_url = daemon->postgres ? postgres_url(daemon->postgres) : config->settings->server.db_url;
    if (config->warning.code != NULL)
        log_warn("SECRET_NOT_WATCHED", "cause", config->warning.detail, "hint", config->warning.hint);
}

static bool start_workers(struct daemon *daemon, struct problem *problem)
{
    const struct server_settings *server = &daemon->config->settings->server;
    struct segment *segment =
        segment_create(workers_most(daemon->listeners.count), (unsigned)server->max_active);
    usec deadline = clock_monotonic() + STARTUP_PATIENCE;

    if (segment == NULL || !segment_add_annexes(segment, (unsigned)server->max_endpoint_calls))
        return problem_say(problem, "could not create shared memory: %s", strerror(errno));
    counters_of(segment)->counted_at = clock_monotonic();
    daemon->workers_setup =
        (struct workers_setup){ .worker = { .segment = segment, .instance = daemon->state_dir->instance },
                                .state_dir = daemon->state_dir,
                                .listeners = &daemon->listeners };
    daemon->workers_setup.worker.marks =
        marks_open(daemon->options->ephemeral ? -1 : daemon->state_dir->folder, daemon->state_dir->instance);
    if (daemon->workers_setup.worker.marks == NULL)
        return problem_say(problem, "could not keep marks in state_dir \"%s\": %s", daemon->state_dir->path,
                           strerror(errno));
    brief_workers(daemon);
    daemon->workers = workers_new(&daemon->workers_setup);
    for (workers_tend(daemon->workers); !workers_is_ready(daemon->workers); workers_tend(daemon->workers)) {
        bool died = counters_of(segment)->worker_deaths > 0;

        if (died || clock_monotonic() > deadline) {
            problem_say(problem, "%s; the log (%s) says why",
                        died ? "a worker died while starting" : "the workers could not use the database",
                        daemon->log_file ? daemon->log_file : "above");
            return false;
        }
        if (!process_pause(problem))
            return false;
    }
    return true;
}

/* Each connection is a descriptor, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* The settings judge `listen` by its text. But a name may resolve anywhere, and a reload does not move the
 * address that we hold. */
static bool is_guarded(const struct daemon *daemon, const struct config *config, struct problem *problem)
{
    return !config->settings->catalog.open || daemon->listeners.loopback ||
           problem_say(problem, "no tenant is configured, and address \"%s\" %s", daemon->listeners.address,
                       daemon->workers ? "stays in use until a restart" : "is not on loopback");
}

static bool set_up(struct daemon *daemon, struct problem *problem)
{
    const struct server_settings *server = &daemon->config->settings->server;

    raise_descriptor_limit();
    return (daemon->state_dir = state_dir_enter(server->state_dir, problem)) != NULL &&
           (daemon->pid_file = pid_file_create(server->pid_file, daemon->state_dir, problem)) != NULL &&
           open_log(daemon, server, problem) &&
           listeners_open(&daemon->listeners, server->listen, (size_t)server->workers, problem) &&
           is_guarded(daemon, daemon->config, problem) && open_store(daemon, problem) &&
           provide_key(daemon, daemon->config, problem) && start_workers(daemon, problem);
}

/* The store goes after the workers that use it, and the PID file after everything that `stop` waits for. */
static void take_down(struct daemon *daemon)
{
    workers_free(daemon->workers);
    listeners_close(&daemon->listeners);
    segment_destroy(daemon->workers_setup.worker.segment);
    marks_close(daemon->workers_setup.worker.marks);
    postgres_close(daemon->postgres);
    pid_file_remove(daemon->pid_file);
    state_dir_leave(daemon->state_dir);
    config_free(daemon->config);
    free(daemon->log_file);
}

static void add_line(struct buffer *lines, const char *label, const char *value)
{
    buffer_add_string(lines, label);
    utf8_add_printable(lines, span_of(value));
    buffer_add_char(lines, '\n');
}

/* `reload_label` and `reload_note` are NULL until the first reload. */
static void publish_status(const struct daemon *daemon, const char *reload_label, const char *reload_note)
{
    const struct config *config = daemon->config;
    struct buffer lines = { 0 }, text = { 0 };

    buffer_printf(&lines, "url:      %s://%s\n", config->tls ? "https" : "http", daemon->listeners.address);
    add_line(&lines, "version:  ", TASKWELL_VERSION);
    add_line(&lines, "settings: ", config->settings->file ? config->settings->file : "no file");
    add_line(&lines, "log:      ", daemon->log_file ? daemon->log_file : "standard error");
    if (daemon->postgres != NULL)
        postgres_describe(daemon->postgres, &text);
    add_line(&lines, "store:    ", daemon->postgres ? text.bytes : "db_url");
    if (config->needs_restart != NULL)
        add_line(&lines, DAEMON_RESTART_LINE, config->needs_restart);
    if (reload_label != NULL) {
        buffer_truncate(&text, 0);
        buffer_printf(&text, "%s, at ", reload_note);
        moment_write(&text, clock_wall());
        add_line(&lines, reload_label, text.bytes);
    }
    pid_file_publish(daemon->pid_file, lines.bytes);
    buffer_free(&text);
    buffer_free(&lines);
}

static bool has_room(const struct daemon *daemon, struct problem *problem)
{
    return workers_can_replace(daemon->workers) ||
           problem_say(
               problem,
               "too many workers of earlier reloads still have tasks; try again once some have ended");
}

static void reload(struct daemon *daemon)
{
    struct problem problem;
    struct config *config = config_reload(daemon->options, daemon->config, &problem);

    if (config == NULL || !has_room(daemon, &problem) || !is_guarded(daemon, config, &problem) ||
        !provide_key(daemon, config, &problem) || !open_log(daemon, &config->settings->server, &problem)) {
        log_error("RELOAD_FAILED", "error", problem.detail, "hint", problem.hint);
        publish_status(daemon, DAEMON_RELOAD_FAILED, problem.detail);
        config_free(config);
        return;
    }
    log_info("RELOADING");
    config_free(daemon->config);
    daemon->config = config;
    daemon->reloading = true;
    brief_workers(daemon);
    workers_replace(daemon->workers);
}

static void stop(struct daemon *daemon, int signal)
{
    log_info("STOPPING", "signal", sigabbrev_np(signal));
    launcher_notify("STOPPING=1");
    daemon->reloading = false;
    listeners_close(&daemon->listeners);
    workers_stop(daemon->workers);
}

static void serve(struct daemon *daemon)
{
    for (bool stopping = false; !stopping || !workers_is_empty(daemon->workers);) {
        int signal = process_await_signal(daemon->reloading ? RELOAD_ROUND : ROUND);

        if (signal == SIGUSR1) {
            log_reopen();
            workers_signal(daemon->workers, SIGUSR1);
            log_info("LOG_REOPENED");
        } else if (signal == SIGHUP && !stopping) {
            reload(daemon);
        } else if ((signal == SIGTERM || signal == SIGINT) && !stopping) {
            stop(daemon, signal);
            stopping = true;
        }
        workers_tend(daemon->workers);
        pid_file_tend(daemon->pid_file);
        if (daemon->postgres != NULL)
            postgres_tend(daemon->postgres);
        if (daemon->reloading && !workers_is_replacing(daemon->workers)) {
            daemon->reloading = false;
            log_info("RELOADED");
            publish_status(daemon, DAEMON_RELOAD_LINE, "done");
        }
        log_flush();
    }
}

bool daemon_run(const struct options *options, struct config *config, int *channel, struct problem *problem)
{
    struct daemon daemon = { .options = options, .config = config };
    bool started = set_up(&daemon, problem);

    if (started) {
        log_info("STARTED", "pid", LOG_NUMBER(getpid()), "listen", daemon.listeners.address, "version",
                 TASKWELL_VERSION);
        publish_status(&daemon, NULL, NULL);
        launcher_notify("READY=1");
        launcher_release(channel, NULL);
        serve(&daemon);
    } else if (daemon.log_file != NULL) {
        log_error("START_FAILED", "error", problem->detail);
    }
    take_down(&daemon);
    if (started)
        log_info("STOPPED");
    return started;
}
