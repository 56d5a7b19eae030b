/* support/daemon.h - the real daemon, in the foreground, on a port and in a state_dir of its own.
 *
 * Settings are INI text that goes on after a [server] line, as in "workers = 1\n[supplier.acme]\nurl = ...".
 * `listen`, `db_url`, `state_dir`, `pid_file` and `log_file` are added unless the text has them. Secrets come
 * from setenv() or scratch_file(). */
#pragma once

#include "test/support/database.h"

struct daemon {
    struct database *database; /* NULL if it runs its private PostgreSQL */
    int port;
    const char *url; /* http://127.0.0.1:port */
    const char *config, *state_dir, *pid_file, *log_file;
    const char *output_file; /* its standard output and error */
    const char *token;       /* if set, requests carry it as their bearer token */
    pid_t pid;               /* the master; 0 while it is down */
    bool unprivileged;       /* set it before a launch to have tests under root start it as `nobody` */
    int expected_deaths;     /* of workers; raise it when the test causes one by its own means */
};

/* Both return once it serves. The first makes a new database; several daemons may share one. */
struct daemon *daemon_start(const char *format, ...) PRINTF_LIKE(1, 2);
struct daemon *daemon_start_on(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes the settings and starts nothing: for daemon_launch(), or taskwell("start", "--config",
 * daemon->config). A NULL database leaves `db_url` out. */
struct daemon *daemon_prepare(struct database *database, const char *format, ...) PRINTF_LIKE(2, 3);

/* Starts it, or starts it again, and returns once every worker serves. */
void daemon_launch(struct daemon *daemon);

/* Writes new settings, for the next launch or reload. */
void daemon_configure(struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);

/* SIGHUP, and returns once as many new workers serve. The old ones may still be finishing. */
void daemon_reload(struct daemon *daemon);

void daemon_signal(const struct daemon *daemon, int signal);
int daemon_wait(struct daemon *daemon); /* the exit status */

/* SIGTERM, and it must exit 0. */
void daemon_stop(struct daemon *daemon);

/* SIGKILL to the master. Returns once the workers are gone too. */
void daemon_kill(struct daemon *daemon);

/* The master and all workers. */
void daemon_freeze(const struct daemon *daemon);
void daemon_thaw(const struct daemon *daemon);

struct pids daemon_workers(const struct daemon *daemon);

/* SIGKILL, and returns once it is dead. */
void daemon_kill_worker(struct daemon *daemon, pid_t worker);

/* The whole log so far. A worker writes it a moment after the event, so wrap checks in eventually(). */
const char *daemon_log(const struct daemon *daemon);

/* logged(daemon, "TASK_FINAL", "id=a "): counts the lines that hold all those pieces. */
#define logged(daemon, ...) daemon_count_lines(daemon, ARGS(__VA_ARGS__))
int daemon_count_lines(const struct daemon *daemon, const char *const pieces[]);
