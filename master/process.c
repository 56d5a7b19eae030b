#include "master/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"

#define STARTUP_PAUSE (10 * MILLISECOND)

/* The first three end a pause during start-up. The others can wait until the daemon serves. */
static const int signals[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1 };
enum { STARTUP_SIGNALS = 3 };

static sigset_t first_signals(size_t count)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < count; i++)
        sigaddset(&set, signals[i]);
    return set;
}

void process_block_signals(void)
{
    sigset_t set = first_signals(COUNT_OF(signals));

    sigprocmask(SIG_SETMASK, &set, NULL);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        signal(signals[i], SIG_DFL); /* nohup and shells pass some on as ignored */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static int await_one_of(sigset_t set, usec limit)
{
    int number = sigtimedwait(&set, NULL, &(struct timespec){ limit / SECOND, limit % SECOND * 1000 });

    return number > 0 ? number : 0;
}

int process_await_signal(usec limit)
{
    return await_one_of(first_signals(COUNT_OF(signals)), limit);
}

bool process_pause(struct problem *problem)
{
    int number = await_one_of(first_signals(STARTUP_SIGNALS), STARTUP_PAUSE);

    if (number == 0 || number == SIGCHLD)
        return true;
    kill(getpid(), number); /* pending again, for whoever waits next */
    return problem_say(problem, "interrupted by SIG%s", sigabbrev_np(number));
}

pid_t process_fork(const struct account *account, int death_signal)
{
    pid_t master = getpid();

    fflush(NULL);
    pid_t child = fork();
    if (child != 0)
        return child;

    if (account != NULL && !account_become(account)) {
        log_error("PRIVILEGES_KEPT", "user", account->name, "error", strerror(errno));
        _exit(1);
    }
    /* Only now, since a change of user clears it. The master may have died before it was set. */
    if (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != master)
        _exit(1);
    return 0;
}

bool process_finish(pid_t child, int *status, struct problem *problem)
{
    if (child < 0)
        return problem_say(problem, "could not start a process: %s", strerror(errno));
    while (waitpid(child, status, WNOHANG) == 0) {
        if (!process_pause(problem)) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
    }
    return true;
}

bool process_run_as(const struct account *account, job_fn *job, const void *arg, struct problem *problem)
{
    struct problem *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = 0;

    memory_require(shared == MAP_FAILED ? NULL : shared);
    problem_say(shared, "could not run as user \"%s\"", account->name);

    pid_t child = process_fork(account, SIGKILL);
    if (child == 0) {
        bool done = job(arg, shared);
        fflush(stdout);
        _exit(done ? 0 : 1);
    }
    bool finished = process_finish(child, &status, problem);
    if (finished && status != 0)
        *problem = *shared;
    munmap(shared, sizeof *shared);
    return finished && status == 0;
}

const char *process_ending(char text[static 32], int status)
{
    if (!WIFSIGNALED(status))
        snprintf(text, 32, "exit %d", WEXITSTATUS(status));
    else if (sigabbrev_np(WTERMSIG(status)) != NULL)
        snprintf(text, 32, "signal %s", sigabbrev_np(WTERMSIG(status)));
    else
        snprintf(text, 32, "signal %d", WTERMSIG(status));
    return text;
}
