#include "action/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

struct launch {
    const struct invocation *invocation;
    int fds[WIRES + 1];
    int passed; /* how many of them it keeps */
    bool tied;  /* to the lifeline */
    uid_t user;
    volatile int error; /* the child's last word, if it cannot become the program */
};

static bool arm(int end, int signal)
{
    return fcntl(end, F_SETOWN, -getpid()) == 0 && fcntl(end, F_SETSIG, signal) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
}

/* The holder may have died, or asked for the end, before there was a group to get the signal. */
static bool tie(const int wires[static WIRES])
{
    struct pollfd too_late[] = { { .fd = wires[WIRE_LIFELINE_READ], .events = POLLIN },
                                 { .fd = wires[WIRE_WARNING], .events = POLLIN },
                                 { .fd = wires[WIRE_REPORT] } };

    return arm(wires[WIRE_LIFELINE_READ], SIGKILL) && arm(wires[WIRE_LIFELINE_WRITE], SIGKILL) &&
           arm(wires[WIRE_WARNING], SIGTERM) &&
           (poll(too_late, COUNT_OF(too_late), 0) == 0 || kill(0, SIGKILL) == 0);
}

/* In two steps, as one descriptor may sit where another is to go. */
static bool renumber(int *fds, int count)
{
    for (int i = 0; i < count; i++)
        if (fds[i] < count && (fds[i] = fcntl(fds[i], F_DUPFD, count)) < 0)
            return false;
    for (int i = 0; i < count; i++)
        if (dup2(fds[i], i) != i)
            return false;
    return close_range((unsigned)count, ~0U, 0) == 0;
}

/* Runs in our memory, so it makes system calls and nothing else. The lifeline is armed before the change of
 * user, because its signal is sent with the rights of whoever armed it. */
__attribute__((noreturn, noinline)) static void become_program(struct launch *launch)
{
    const struct invocation *invocation = launch->invocation;
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
    sigemptyset(&none);
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    if (setsid() > 0 && (invocation->keeps_folder || chdir("/") == 0) &&
        (!launch->tied || tie(launch->fds)) && renumber(launch->fds, launch->passed) &&
        (launch->user == SAME_USER || setuid(launch->user) == 0) &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(invocation->path, invocation->argv, invocation->environment);
    launch->error = errno;
    _exit(127);
}

/* posix_spawn() could not arm the lifeline, and after fork() our sockets would live on in the child for a
 * while, which the event loop cannot bear. */
static pid_t start(struct launch *launch, const int wires[static WIRES])
{
    sigset_t all, before;

    memcpy(launch->fds, wires, WIRES * sizeof *wires);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        become_program(launch); // NOLINT(clang-analyzer-unix.Vfork)
    if (pid < 0)
        launch->error = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (launch->error == 0)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    errno = launch->error;
    return -1;
}

pid_t spawn_program(const struct invocation *invocation, const int wires[static WIRES], uid_t user)
{
    return start(&(struct launch){ invocation, .passed = WIRE_ERRORS + 1, .tied = true, .user = user },
                 wires);
}

pid_t spawn_wrapper(const struct invocation *invocation, const int wires[static WIRES], int extra)
{
    return start(&(struct launch){ invocation, .fds[WIRES] = extra, .passed = WIRES + 1, .user = SAME_USER },
                 wires);
}

int spawn_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : -WTERMSIG(wait_status);
}

void close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}
