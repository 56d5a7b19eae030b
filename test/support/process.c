#include "test/support/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/stage.h"

struct launch {
    const char *const *argv;
    const char *in, *out, *err;
    const struct passwd *user; /* NULL to stay who we are */
};

static bool redirect(int target, const char *path, int flags)
{
    int opened = open(path, flags, 0666);

    return opened >= 0 && dup2(opened, target) >= 0;
}

static bool become(const struct passwd *user)
{
    return chdir("/") == 0 && setgroups(0, NULL) == 0 && setgid(user->pw_gid) == 0 &&
           setuid(user->pw_uid) == 0;
}

/* In the child, where a failed assertion would hang the runner. */
_Noreturn static void execute(const struct launch *launch)
{
    const int appending = O_WRONLY | O_CREAT | O_APPEND;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (redirect(STDIN_FILENO, launch->in, O_RDONLY) && redirect(STDOUT_FILENO, launch->out, appending) &&
        redirect(STDERR_FILENO, launch->err, appending) && (launch->user == NULL || become(launch->user))) {
        closefrom(STDERR_FILENO + 1);
        prctl(PR_SET_PDEATHSIG, launch->user ? SIGQUIT : SIGKILL);
        execvp(launch->argv[0], (char *const *)launch->argv);
    }
    perror(launch->argv[0]);
    _exit(127);
}

static pid_t start(struct launch launch)
{
    pid_t pid = fork();

    if (pid == 0)
        execute(&launch);
    require(pid > 0, "could not fork");
    return pid;
}

pid_t process_start(const char *const argv[], const char *output_path)
{
    return start((struct launch){ argv, "/dev/null", output_path, output_path, NULL });
}

static const struct passwd *unprivileged_user(void)
{
    return geteuid() == 0 ? memory_require(getpwnam("nobody")) : NULL;
}

pid_t process_start_unprivileged(const char *const argv[], const char *output_path)
{
    return start((struct launch){ argv, "/dev/null", output_path, output_path, unprivileged_user() });
}

void give_to_unprivileged(const char *path)
{
    const struct passwd *user = unprivileged_user();

    require(user == NULL || chown(path, user->pw_uid, user->pw_gid) == 0, "could not give away %s", path);
}

struct outcome run_program(const char *const argv[], const char *input)
{
    static int runs;
    const char *name = text("program-%d", ++runs);
    const char *in = input ? scratch_file(name, input) : "/dev/null";
    const char *out = scratch(text("%s.out", name)), *err = scratch(text("%s.err", name));
    int status = process_wait(start((struct launch){ argv, in, out, err, NULL }));

    return (struct outcome){ status, file_read(out), file_read(err) };
}

const char *taskwell_for_all(void)
{
    const char *copy = scratch("taskwell");

    if (!file_exists(copy))
        assert_exit(run_program(ARGS("install", built("taskwell"), copy), NULL), 0);
    return copy;
}

void need_root(void)
{
    if (geteuid() != 0)
        cr_skip_test("needs root");
}

int process_wait(pid_t pid)
{
    struct polling polling = polling_begin(2 * PATIENCE);
    int status = 0;
    pid_t ended;

    while ((ended = waitpid(pid, &status, WNOHANG)) == 0)
        require(polling_pause(&polling), "%s (pid %d) did not end", process_name(pid), pid);
    require(ended == pid, "process %d is no child of this test", pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct facts {
    char name[32];
    char state; /* as ps shows it; X if there is no such process */
    pid_t parent;
};

static struct facts facts_of(pid_t pid)
{
    struct facts facts = { .state = 'X' };
    char path[32], line[256] = "";

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return facts;
    if (read(file, line, sizeof line - 1) > 0) {
        const char *name = strchr(line, '(') + 1, *end = strrchr(line, ')');

        snprintf(facts.name, sizeof facts.name, "%.*s", (int)(end - name), name);
        facts.state = end[2];
        facts.parent = (pid_t)strtol(end + 3, NULL, 10);
    }
    close(file);
    return facts;
}

static bool is_alive(struct facts facts)
{
    return facts.state != 'X' && facts.state != 'Z';
}

bool process_is_alive(pid_t pid)
{
    return is_alive(facts_of(pid));
}

const char *process_name(pid_t pid)
{
    struct facts facts = facts_of(pid);

    return text("%s", facts.name);
}

void process_freeze(pid_t pid)
{
    require(pid > 0, "there is no process to freeze");
    kill(pid, SIGSTOP);
    eventually(facts_of(pid).state == 'T' || !process_is_alive(pid));
}

struct pids process_children(pid_t parent)
{
    struct pids children = { 0 };
    DIR *all = memory_require(opendir("/proc"));

    for (const struct dirent *entry; (entry = readdir(all)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct facts facts = facts_of(pid);

        if (is_alive(facts) && facts.parent == parent && parent > 0) {
            children.items = memory_resize(children.items, children.count + 1, sizeof pid);
            children.items[children.count++] = pid;
        }
    }
    closedir(all);
    keep(children.items);
    return children;
}

static void send_signal(pid_t pid, int signal)
{
    if (signal == SIGSTOP)
        process_freeze(pid);
    else
        kill(pid, signal);
}

void process_signal_family(pid_t parent, int signal)
{
    require(parent > 0, "there is no process to signal");
    send_signal(parent, signal);

    struct pids children = process_children(parent);
    for (size_t i = 0; i < children.count; i++)
        send_signal(children.items[i], signal);
}

static bool has_children(void)
{
    pid_t reaped;

    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped == 0;
}

void process_sweep(void)
{
    usec polite_until = clock_monotonic() + 5 * SECOND;

    for (struct polling polling = polling_begin(PATIENCE); has_children() && polling_pause(&polling);) {
        struct pids children = process_children(getpid());

        for (size_t i = 0; i < children.count; i++) {
            pid_t child = children.items[i];

            /* A killed PostgreSQL would leave its System V segment behind. */
            if (same(process_name(child), "postgres") && clock_monotonic() < polite_until) {
                process_signal_family(child, SIGCONT);
                kill(child, SIGQUIT);
            } else {
                kill(child, SIGKILL);
            }
        }
    }
}
