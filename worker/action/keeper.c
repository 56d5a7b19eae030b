#include "action/keeper.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(const int wires[static WIRES], struct program_end end)
{
    while (write(wires[WIRE_REPORT], &end, sizeof end) < 0 && errno == EINTR)
        continue;
}

void keeper_report_failure(const int wires[static WIRES], int error)
{
    report(wires, (struct program_end){ .error = error });
}

/* Returns whether there were any. */
static bool kill_children(void)
{
    FILE *list = fopen("/proc/thread-self/children", "re");
    bool killed = false;
    char pid[16];

    if (list == NULL)
        return false;
    while (fscanf(list, "%15s", pid) == 1)
        killed |= kill((pid_t)strtol(pid, NULL, 10), SIGKILL) == 0;
    fclose(list);
    return killed;
}

/* Orphans come to us, so this also finds the processes that left the group. */
static int outlast(pid_t program)
{
    int status = 0;

    for (pid_t ended = 0; ended != program && ended >= 0;)
        ended = wait(&status);
    while (kill_children())
        for (pid_t ended = wait(NULL); ended > 0;)
            ended = waitpid(-1, NULL, WNOHANG);
    return spawn_status(status);
}

void keeper_run(const struct invocation *invocation, const int wires[static WIRES], uid_t user)
{
    prctl(PR_SET_NAME, "taskwell-keeper");
    prctl(PR_SET_DUMPABLE, 0); /* which closes our memory and descriptors to the program */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);

    report(wires, (struct program_end){ .error = KEEPER_BEGUN });

    pid_t program = spawn_program(invocation, wires, user);
    if (program < 0) {
        keeper_report_failure(wires, errno);
        _exit(0);
    }
    close_all(wires, WIRE_REPORT);
    report(wires, (struct program_end){ .status = outlast(program) });
    _exit(0);
}
