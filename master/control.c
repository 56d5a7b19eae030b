/* The commands that reach a running daemon through its PID file. */
#include "master/commands.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "master/daemon.h"
#include "master/pid_file.h"

#define RELOAD_PATIENCE MINUTE

/* Beyond the grace: for db_timeout, and for the private PostgreSQL's last checkpoint. */
#define STOP_PATIENCE (5 * MINUTE)

enum { POLL_MILLISECONDS = 10 };

struct master {
    const struct server_settings *server;
    pid_t pid;  /* 0 if nothing runs */
    int handle; /* a pidfd, readable once the master has ended */
};

typedef int control_fn(const struct master *master, struct problem *problem);

static int control(const struct options *options, control_fn *act, struct problem *problem)
{
    struct settings *settings = settings_load_server(options->flag_count, options->flags, problem);
    if (settings == NULL)
        return EXIT_FAILURE;

    struct master master = { .server = &settings->server, .handle = -1 };
    int status = EXIT_FAILURE;
    if (pid_file_find(master.server, &master.pid, problem)) {
        if (master.pid != 0)
            master.handle = pidfd_open(master.pid, 0);
        status = act(&master, problem);
    }
    if (master.handle >= 0)
        close(master.handle);
    settings_free(settings);
    return status;
}

static bool send_signal(const struct master *master, int signal, struct problem *problem)
{
    return kill(master->pid, signal) == 0 || errno == ESRCH ||
           problem_say(problem, "could not signal process %d: %s", master->pid, strerror(errno));
}

/* Waits a moment for it. */
static bool has_ended(const struct master *master)
{
    return poll(&(struct pollfd){ master->handle, POLLIN, 0 }, 1, POLL_MILLISECONDS) > 0 ||
           (kill(master->pid, 0) != 0 && errno == ESRCH);
}

static void say_not_running(const struct master *master)
{
    printf("taskwell is not running (no daemon holds %s)\n", master->server->pid_file);
}

static int stop(const struct master *master, struct problem *problem)
{
    usec deadline = clock_monotonic() + master->server->grace + STOP_PATIENCE;

    if (master->pid == 0) {
        say_not_running(master);
        return EXIT_SUCCESS;
    }
    if (!send_signal(master, SIGTERM, problem))
        return EXIT_FAILURE;
    while (!has_ended(master)) {
        if (clock_monotonic() > deadline) {
            problem_say(problem, "process %d was told to stop, and is still running", master->pid);
            return EXIT_FAILURE;
        }
    }
    puts("taskwell has stopped");
    return EXIT_SUCCESS;
}

/* The status line that begins with the label, as a string to free. Empty if there is none. */
static char *status_line(const struct master *master, const char *label)
{
    char *status = pid_file_status(master->server->pid_file);
    struct span rest = span_of(status), line = span_cut(&rest, '\n');

    while (rest.at != NULL && string_after(line.at, label) == NULL)
        line = span_cut(&rest, '\n');

    char *copy = span_copy(line);
    free(status);
    return copy;
}

static bool await_reload(const struct master *master, const char *before, struct problem *problem)
{
    for (usec deadline = clock_monotonic() + RELOAD_PATIENCE;
         clock_monotonic() < deadline && !has_ended(master);) {
        char *line = status_line(master, DAEMON_RELOAD_LINE);
        bool news = *line != '\0' && strcmp(line, before) != 0;
        bool failed = news && string_after(line, DAEMON_RELOAD_FAILED) != NULL;

        if (failed) {
            problem_say(problem, "could not reload: %s", line + strlen(DAEMON_RELOAD_FAILED));
            problem_hint(problem, "The daemon goes on with its old settings.");
        }
        free(line);
        if (news)
            return !failed;
    }
    return problem_say(problem, "process %d did not finish the reload; its log says why", master->pid);
}

static int reload(const struct master *master, struct problem *problem)
{
    if (master->pid == 0) {
        problem_say(problem, "not running (no daemon holds %s)", master->server->pid_file);
        return EXIT_FAILURE;
    }
    char *before = status_line(master, DAEMON_RELOAD_LINE);
    bool done = send_signal(master, SIGHUP, problem) && await_reload(master, before, problem);

    free(before);
    if (!done)
        return EXIT_FAILURE;

    char *kept = status_line(master, DAEMON_RESTART_LINE);
    if (*kept == '\0')
        puts("taskwell has reloaded its settings");
    else
        printf("taskwell has reloaded its settings, but a restart is needed for %s\n",
               kept + strlen(DAEMON_RESTART_LINE));
    free(kept);
    return EXIT_SUCCESS;
}

static int status(const struct master *master, struct problem *problem)
{
    (void)problem;
    if (master->pid == 0) {
        say_not_running(master);
        return EXIT_NOT_RUNNING;
    }
    char *lines = pid_file_status(master->server->pid_file);
    printf("taskwell is %s (pid %d)\n%s", *lines ? "running" : "starting", master->pid, lines);
    free(lines);
    return EXIT_SUCCESS;
}

int command_stop(const struct options *options, struct problem *problem)
{
    return control(options, stop, problem);
}

int command_reload(const struct options *options, struct problem *problem)
{
    return control(options, reload, problem);
}

int command_status(const struct options *options, struct problem *problem)
{
    return control(options, status, problem);
}
