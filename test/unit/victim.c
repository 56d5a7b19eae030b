#include "test/unit/victim.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t victim_fork(void)
{
    pid_t child = fork();

    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    else
        cr_assert_gt(child, 0);
    return child;
}

void victim_kill(pid_t victim)
{
    kill(victim, SIGKILL);
    waitpid(victim, NULL, 0);
}

/* Since the last call. */
static bool has_changed(const struct watched *watched, size_t count)
{
    static char copies[1 << 16];
    char *copy = copies;
    bool changed = false;

    for (size_t i = 0; i < count; i++) {
        changed |= memcmp(copy, watched[i].start, watched[i].size) != 0;
        copy = mempcpy(copy, watched[i].start, watched[i].size);
    }
    return changed;
}

bool victim_kill_after(int stores, void (*operation)(void), const struct watched *watched, size_t count)
{
    pid_t victim = victim_fork();
    int status;

    if (victim == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0)
            _exit(1);
        operation();
        raise(SIGKILL);
    }
    waitpid(victim, &status, 0);
    if (!WIFSTOPPED(status))
        cr_skip_test("ptrace is not allowed here");
    for (has_changed(watched, count); stores > 0 && WIFSTOPPED(status);
         stores -= has_changed(watched, count)) {
        ptrace(PTRACE_SINGLESTEP, victim, NULL, NULL);
        waitpid(victim, &status, 0);
        if (WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP)
            cr_assert_fail("the victim crashed");
    }
    if (WIFSTOPPED(status))
        victim_kill(victim);
    return WIFSTOPPED(status);
}
