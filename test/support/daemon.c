#include "test/support/daemon.h"

#include <signal.h>
#include <stdio.h>

#include "base/memory.h"
#include "test/support/stage.h"

/* The master's events that this file goes by. */
#define STARTED "event=STARTED "
#define RELOADED "event=RELOADED"
#define WORKER_DIED "event=WORKER_DIED"

struct entry {
    struct daemon daemon;
    struct entry *next;
};

static struct entry *daemons;

static bool sets(const char *settings, const char *name)
{
    const char *lines = text("\n%s", settings);

    return contains(lines, text("\n%s =", name)) || contains(lines, text("\n%s=", name));
}

static void write_settings(const struct daemon *daemon, const char *settings)
{
    const char *const usual[][2] = {
        { "listen", text("127.0.0.1:%d", daemon->port) },
        { "db_url", daemon->database ? daemon->database->url : NULL },
        { "state_dir", daemon->state_dir },
        { "pid_file", daemon->pid_file },
        { "log_file", daemon->log_file },
    };
    const char *file = "[server]\n";

    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (usual[i][1] != NULL && !sets(settings, usual[i][0]))
            file = text("%s%s = %s\n", file, usual[i][0], usual[i][1]);
    scratch_file(strrchr(daemon->config, '/') + 1, text("%s%s\n", file, settings));
}

void daemon_configure(struct daemon *daemon, const char *format, ...)
{
    write_settings(daemon, FORMATTED(format));
}

struct daemon *daemon_prepare(struct database *database, const char *format, ...)
{
    struct entry *entry = keep(memory_new(1, sizeof *entry));
    int port = free_port();
    const char *stem = scratch(text("daemon-%d", port));

    entry->daemon = (struct daemon){
        .database = database,
        .port = port,
        .url = text("http://127.0.0.1:%d", port),
        .config = text("%s.ini", stem),
        .state_dir = stem,
        .pid_file = text("%s/taskwell.pid", stem),
        .log_file = text("%s.log", stem),
        .output_file = text("%s.out", stem),
    };
    entry->next = daemons;
    daemons = entry;
    write_settings(&entry->daemon, FORMATTED(format));
    return &entry->daemon;
}

/* The log is wherever the settings sent it. */
static int announced(const struct daemon *daemon, const char *event)
{
    return occurrences(daemon_log(daemon), event) + occurrences(file_read(daemon->output_file), event);
}

static void await_event(const struct daemon *daemon, const char *event, int before)
{
    for (struct polling polling = polling_begin(PATIENCE); announced(daemon, event) <= before;)
        require(process_is_alive(daemon->pid) && polling_pause(&polling), "the daemon never logged %s",
                event);
}

void daemon_launch(struct daemon *daemon)
{
    int before = announced(daemon, STARTED);

    const char *const *argv = ARGS(daemon->unprivileged ? taskwell_for_all() : built("taskwell"), "start",
                                   "--foreground", "--config", daemon->config);

    daemon->pid =
        (daemon->unprivileged ? process_start_unprivileged : process_start)(argv, daemon->output_file);
    await_event(daemon, STARTED, before);
}

struct daemon *daemon_start_on(struct database *database, const char *format, ...)
{
    struct daemon *daemon = daemon_prepare(database, "%s", FORMATTED(format));

    daemon_launch(daemon);
    return daemon;
}

struct daemon *daemon_start(const char *format, ...)
{
    return daemon_start_on(database_new(), "%s", FORMATTED(format));
}

void daemon_signal(const struct daemon *daemon, int signal)
{
    require(daemon->pid > 0, "the daemon is not running");
    kill(daemon->pid, signal);
}

void daemon_reload(struct daemon *daemon)
{
    int before = announced(daemon, RELOADED);

    daemon_signal(daemon, SIGHUP);
    await_event(daemon, RELOADED, before);
}

int daemon_wait(struct daemon *daemon)
{
    require(daemon->pid > 0, "the daemon is not running");
    int status = process_wait(daemon->pid);

    daemon->pid = 0;
    return status;
}

void daemon_stop(struct daemon *daemon)
{
    daemon_signal(daemon, SIGTERM);
    int status = daemon_wait(daemon);

    require(status == 0, "the daemon ended with status %d", status);
}

void daemon_kill(struct daemon *daemon)
{
    struct pids workers = daemon_workers(daemon);

    daemon_signal(daemon, SIGKILL);
    daemon_wait(daemon);
    for (size_t i = 0; i < workers.count; i++)
        eventually(!process_is_alive(workers.items[i]));
}

void daemon_freeze(const struct daemon *daemon)
{
    process_signal_family(daemon->pid, SIGSTOP);
}

void daemon_thaw(const struct daemon *daemon)
{
    process_signal_family(daemon->pid, SIGCONT);
}

struct pids daemon_workers(const struct daemon *daemon)
{
    struct pids children = process_children(daemon->pid), workers = { .items = children.items };

    for (size_t i = 0; i < children.count; i++)
        if (same(process_name(children.items[i]), "taskwell")) /* not PostgreSQL, nor a spawner */
            workers.items[workers.count++] = children.items[i];
    return workers;
}

void daemon_kill_worker(struct daemon *daemon, pid_t worker)
{
    require(worker > 0, "there is no worker to kill");
    daemon->expected_deaths++;
    kill(worker, SIGKILL);
    eventually(!process_is_alive(worker));
}

const char *daemon_log(const struct daemon *daemon)
{
    return file_read(daemon->log_file);
}

int daemon_count_lines(const struct daemon *daemon, const char *const pieces[])
{
    int count = 0;

    for (char *rest = file_read(daemon->log_file), *line; (line = strsep(&rest, "\n")) != NULL;) {
        const char *const *piece = pieces;

        while (*piece != NULL && contains(line, *piece))
            piece++;
        count += *piece == NULL;
    }
    return count;
}

void daemons_finish(void)
{
    for (struct entry *entry = daemons; entry != NULL; entry = entry->next) {
        struct daemon *daemon = &entry->daemon;

        if (daemon->pid > 0)
            daemon_stop(daemon);
        int deaths = announced(daemon, WORKER_DIED);
        require(deaths <= daemon->expected_deaths, "%d workers died, and the test expected %d", deaths,
                daemon->expected_deaths);
        require(announced(daemon, ": runtime error: ") == 0, "UBSan found a fault");
    }
}

static void show_end(const char *path)
{
    enum { SHOWN = 3000 };
    const char *content = file_read(path);
    size_t size = strlen(content);

    if (size > 0)
        fprintf(stderr, "--- %s/%s: the end of %s\n%s", criterion_current_test->category,
                criterion_current_test->name, strrchr(path, '/') + 1,
                content + (size > SHOWN ? size - SHOWN : 0));
}

void daemons_show_logs(void)
{
    for (const struct entry *entry = daemons; entry != NULL; entry = entry->next) {
        show_end(entry->daemon.log_file);
        show_end(entry->daemon.output_file);
    }
}
