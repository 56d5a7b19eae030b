/* support/main.c - runs the system tests under a parent that clears up after them, however they end. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/stage.h"

static pid_t runner;

static int run_tests(int argc, char *argv[])
{
    struct criterion_test_set *tests = criterion_initialize();
    bool passed = true;

    if (criterion_handle_args(argc, argv, true)) {
        postgres_prepare();
        passed = criterion_run_all_tests(tests);
    }
    criterion_finalize(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void end_runner(int signal)
{
    (void)signal;
    kill(runner, SIGKILL);
}

/* A developer's own daemon and database must be out of the tests' reach. */
static void forget_environment(void)
{
    for (char **entry = environ; *entry != NULL;) {
        if (strncmp(*entry, "TASK_", 5) != 0 && strncmp(*entry, "PG", 2) != 0) {
            entry++;
            continue;
        }
        unsetenv(text("%.*s", (int)strcspn(*entry, "="), *entry));
        entry = environ;
    }
}

int main(int argc, char *argv[])
{
    /* Not in the checkout, which the users that servers run as may be unable to enter. */
    char folder[] = "/tmp/taskwell-test-XXXXXX";
    int status = 0;

    umask(022);
    require(mkdtemp(folder) != NULL && chmod(folder, 0755) == 0, "could not make a folder in /tmp");
    forget_environment();
    setenv(RUN_FOLDER, folder, true);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    runner = fork();
    require(runner >= 0, "could not fork");
    if (runner == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        return run_tests(argc, argv);
    }

    struct sigaction action = { .sa_handler = end_runner, .sa_flags = SA_RESTART };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    while (wait(&status) != runner)
        continue;
    process_sweep();
    folder_remove(folder);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}
