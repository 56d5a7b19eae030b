#include "action/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

struct launch {
    const char *path;
    char *const *argv, *const *environment;
    const int *lifeline;
    int standard[3];
    volatile int error; /* the child's last word, if it cannot become the program */
};

/* A file rather than a pipe, so that a program never reads half its input and we never wait for it to read.
 */
static bool open_input(struct span input, int *fd)
{
    *fd = memfd_create("payload", MFD_CLOEXEC);
    return *fd >= 0 && (input.size == 0 || pwrite(*fd, input.at, input.size, 0) == (ssize_t)input.size);
}

static bool open_output(int *ours, int *theirs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool arm(int end, pid_t group)
{
    return fcntl(end, F_SETOWN, -group) == 0 && fcntl(end, F_SETSIG, SIGKILL) == 0 &&
           fcntl(end, F_SETFL, O_ASYNC) == 0;
}

/* Runs in our memory, so it makes system calls and nothing else. It arms the lifeline itself: should we be
 * dead by then, closing its own copies kills it before the program starts. */
__attribute__((noreturn, noinline)) static void become_program(struct launch *launch)
{
    pid_t group = setsid();
    bool ready =
        group > 0 && chdir("/") == 0 && arm(launch->lifeline[0], group) && arm(launch->lifeline[1], group);
    sigset_t none;

    for (int fd = 0; ready && fd < 3; fd++)
        ready = dup2(launch->standard[fd], fd) == fd;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
    sigemptyset(&none);
    if (ready && close_range(3, ~0U, 0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0)
        execve(launch->path, launch->argv, launch->environment);
    launch->error = errno;
    _exit(127);
}

/* posix_spawn() could not arm the lifeline, and after fork() our sockets would live on in the child for a
 * while, which the event loop cannot bear. */
static pid_t start(struct launch *launch)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        become_program(launch); // NOLINT(clang-analyzer-unix.Vfork)
    if (pid < 0)
        launch->error = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static void close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

int program_start(struct program *program, const char *path, char *const argv[], char *const environment[],
                  struct span input)
{
    struct launch launch = { path, argv, environment, program->lifeline, { -1, -1, -1 }, 0 };

    *program = (struct program){ -1, -1, -1, -1, { -1, -1 } };
    if (open_input(input, &launch.standard[0]) && open_output(&program->output, &launch.standard[1]) &&
        open_output(&program->errors, &launch.standard[2]) && pipe2(program->lifeline, O_CLOEXEC) == 0)
        program->pid = start(&launch);
    else
        launch.error = errno;
    close_all(launch.standard, COUNT_OF(launch.standard));

    if (launch.error != 0) {
        if (program->pid > 0)
            waitpid(program->pid, NULL, 0);
        return launch.error;
    }
    /* Descriptors were just freed, so only the kernel can be short of memory. The program has begun, and
     * recovery knows what to do about a run that was cut off. */
    program->ended = pidfd_open(program->pid, 0);
    memory_require(program->ended < 0 ? NULL : program);
    return 0;
}

void program_kill(const struct program *program)
{
    kill(-program->pid, SIGKILL);
}

int program_reap(const struct program *program)
{
    int status = 0;

    program_kill(program);
    waitpid(program->pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void program_release(struct program *program)
{
    close_all((int[]){ program->ended, program->output, program->errors }, 3);
    close_all(program->lifeline, COUNT_OF(program->lifeline));
}
