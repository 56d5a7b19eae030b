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

struct target {
    const struct server_settings *server;
    pid_t pid;  /* 0 if nothing runs */
    int handle; /* a pidfd, readable once the master has ended */
};

typedef int control_fn(const struct target *target, struct problem *problem);

static int control(const struct options *options, control_fn *act, struct problem *problem)
{
    struct settings *settings = settings_load_server(options->flag_count, options->flags, problem);
    if (settings == NULL)
        return EXIT_FAILURE;

    struct target target = { .server = &settings->server, .handle = -1 };
    int status = EXIT_FAILURE;
    if (pid_file_find(target.server, &target.pid, problem)) {
        if (target.pid != 0)
            target.handle = pidfd_open(target.pid, 0);
        status = act(&target, problem);
    }
    if (target.handle >= 0)
        close(target.handle);
    settings_free(settings);
    return status;
}

static bool send_signal(const struct target *target, int signal, struct problem *problem)
{
    return kill(target->pid, signal) == 0 || errno == ESRCH ||
           problem_say(problem, "could not signal process %d: %s", target->pid, strerror(errno));
}

/* Waits a moment for it. */
static bool has_ended(const struct target *target)
{
    return poll(&(struct pollfd){ target->handle, POLLIN, 0 }, 1, POLL_MILLISECONDS) > 0 ||
           (kill(target->pid, 0) != 0 && errno == ESRCH);
}

static void say_not_running(const struct target *target)
{
    printf("taskwell is not running (no daemon holds %s)\n", target->server->pid_file);
}

static int stop(const struct target *target, struct problem *problem)
{
    usec deadline = clock_monotonic() + target->server->grace + STOP_PATIENCE;

    if (target->pid == 0) {
        say_not_running(target);
        return EXIT_SUCCESS;
    }
    if (!send_signal(target, SIGTERM, problem))
        return EXIT_FAILURE;
    while (!has_ended(target)) {
        if (clock_monotonic() > deadline) {
            problem_say(problem, "process %d was told to stop, and is still running", target->pid);
            return EXIT_FAILURE;
        }
    }
    puts("taskwell has stopped");
    return EXIT_SUCCESS;
}

/* The status line that begins with the label, as a string to free. Empty if there is none. */
static char *status_line(const struct target *target, const char *label)
{
    char *status = pid_file_status(target->server->pid_file);
    struct span rest = span_of(status), line = span_cut(&rest, '\n');

    while (rest.at != NULL && string_after(line.at, label) == NULL)
        line = span_cut(&rest, '\n');

    char *copy = span_copy(line);
    free(status);
    return copy;
}

static bool await_reload(const struct target *target, const char *before, struct problem *problem)
{
    for (usec deadline = clock_monotonic() + RELOAD_PATIENCE;
         clock_monotonic() < deadline && !has_ended(target);) {
        char *line = status_line(target, DAEMON_RELOAD_LINE);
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
    return problem_say(problem, "process %d did not finish the reload; its log says why", target->pid);
}

static int reload(const struct target *target, struct problem *problem)
{
    if (target->pid == 0) {
        problem_say(problem, "not running (no daemon holds %s)", target->server->pid_file);
        return EXIT_FAILURE;
    }
    char *before = status_line(target, DAEMON_RELOAD_LINE);
    bool done = send_signal(target, SIGHUP, problem) && await_reload(target, before, problem);

    free(before);
    if (!done)
        return EXIT_FAILURE;

    char *kept = status_line(target, DAEMON_RESTART_LINE);
    if (*kept == '\0')
        puts("taskwell has reloaded its settings");
    else
        printf("taskwell has reloaded its settings, but a restart is needed for %s\n",
               kept + strlen(DAEMON_RESTART_LINE));
    free(kept);
    return EXIT_SUCCESS;
}

static int status(const struct target *target, struct problem *problem)
{
    (void)problem;
    if (target->pid == 0) {
        say_not_running(target);
        return EXIT_NOT_RUNNING;
    }
    char *lines = pid_file_status(target->server->pid_file);
    printf("taskwell is %s (pid %d)\n%s", *lines ? "running" : "starting", target->pid, lines);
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
