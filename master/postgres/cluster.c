#include "master/postgres/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "master/files.h"
#include "master/process.h"

#define LOG_FILE "postgres.log"

enum { FOLDER_FD = 3, LOCK_FD = 4, OTHER_FD = 5, FIRST_SPARE_FD = 6 };

/* Written once, so that the owner can change them. */
static const char tuning[] = "\n# Set by taskwell, for many small commits.\n"
                             "shared_buffers = 256MB\n"
                             "wal_buffers = 16MB\n"
                             "max_wal_size = 1GB\n"
                             "min_wal_size = 256MB\n"
                             "random_page_cost = 1.1\n"
                             "jit = off\n"
                             "autovacuum_naptime = 10s\n"
                             "autovacuum_vacuum_cost_limit = 1000\n"
                             "log_checkpoints = off\n";

/* For rm and chown, which are safe in a tree that another user can write to. */
static bool run_tool(const char *const argv[])
{
    pid_t child;
    int status;

    return posix_spawn(&child, argv[0], NULL, NULL, (char *const *)argv, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static void remove_tree(const char *path)
{
    if (access(path, F_OK) == 0)
        run_tool((const char *[]){ "/bin/rm", "-rf", "--", path, NULL });
}

static _Noreturn void execute(const struct cluster *cluster, int log, const char *argv[],
                              const struct cluster *other)
{
    const char *environment[] = { "PATH=/usr/local/bin:/usr/bin:/bin", "LC_ALL=C", "TZ=UTC", NULL };
    int folder = fcntl(cluster->folder, F_DUPFD, FIRST_SPARE_FD);
    int lock = fcntl(cluster->setup.state_dir->lock, F_DUPFD, FIRST_SPARE_FD);
    int other_folder = other ? fcntl(other->folder, F_DUPFD, FIRST_SPARE_FD) : -1;
    sigset_t none;

    /* A session of its own keeps a terminal's Ctrl-C from stopping it before the workers have finished. */
    setsid();
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    dup2(folder, FOLDER_FD);
    dup2(lock, LOCK_FD);
    closefrom(dup2(other_folder, OTHER_FD) < 0 ? OTHER_FD : FIRST_SPARE_FD);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (*argv[0] != '/') /* by its whole path it finds its other files */
        argv[0] = string_format("%s%s", cluster->programs.folder, argv[0]);
    if (chdir("/") == 0)
        execve(argv[0], (char *const *)argv, (char *const *)environment);
    dprintf(STDERR_FILENO, "error: could not run %s as user %u: %s\n", argv[0], geteuid(), strerror(errno));
    _exit(127);
}

pid_t cluster_spawn(const struct cluster *cluster, const struct account *account, const char *argv[],
                    const struct cluster *other)
{
    int log = openat(cluster->setup.state_dir->folder, LOG_FILE,
                     O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
    if (log < 0)
        return -1;

    /* SIGINT is a fast shutdown. Its checkpoint spares the next start a long recovery. */
    pid_t child = process_fork(account, SIGINT);
    if (child == 0)
        execute(cluster, log, argv, other);
    close(log);
    return child;
}

bool cluster_blame(const struct cluster *cluster, const char *program, int status, struct problem *problem)
{
    char *log = file_tail(cluster->setup.state_dir->folder, LOG_FILE), *rest = log;
    const char *cause = "no message";

    for (const char *line; (line = strsep(&rest, "\n")) != NULL;)
        if (strstr(line, "FATAL:") || strstr(line, "PANIC:") || strstr(line, "error:") ||
            strstr(line, "ERROR:") || strstr(line, "initdb: could"))
            cause = line;
    problem_say(problem, "%s of the private store ended with %s: %s", program, PROCESS_ENDING(status), cause);
    free(log);
    return problem_hint(problem,
                        "See " LOG_FILE " in the state_dir, or name your own database with --db-url.");
}

static bool unusable(const struct cluster *cluster, struct problem *problem)
{
    return problem_say(problem, "could not set up the private store \"%s\": %s", cluster->path,
                       strerror(errno));
}

static bool run_initdb(const struct cluster *cluster, const struct account *maker, struct problem *problem)
{
    const char *argv[] = { "initdb",
                           "--pgdata=" CLUSTER_PATH,
                           "--username=" CLUSTER_ROLE,
                           "--auth=trust",
                           "--encoding=UTF8",
                           "--no-locale",
                           "--no-instructions",
                           cluster->setup.purpose == STORE_EPHEMERAL ? "--no-sync" : NULL,
                           NULL };
    int status;

    if (!process_finish(cluster_spawn(cluster, maker, argv, NULL), &status, problem))
        return false;
    if (status != 0)
        return cluster_blame(cluster, "initdb", status, problem);

    int settings = openat(cluster->folder, "postgresql.conf", O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (settings < 0)
        return unusable(cluster, problem);
    bool tuned = (dprintf(settings, "%s", tuning) > 0 && fsync(settings) == 0) || unusable(cluster, problem);
    close(settings);
    return tuned;
}

/* chown follows no link, takes only what the old owner had, and does the folder itself last, so a start that
 * is cut short goes on with it. */
static bool hand_over(const struct cluster *cluster, const char *path, uid_t from, struct problem *problem)
{
    const struct account *owner = cluster->setup.account;
    char *old = string_format("--from=+%u", from), *new = string_format("+%u:+%u", owner->uid, owner->gid);
    char *tree = string_format("%s/.", path);
    bool done = run_tool((const char *[]){ "/bin/chown", "-hR", old, new, "--", tree, NULL }) &&
                fchmod(cluster->folder, 0700) == 0;

    free(old);
    free(new);
    free(tree);
    return done || problem_say(problem, "could not hand the private store \"%s\" over to user \"%s\"",
                               cluster->path, owner->name);
}

static bool fill(struct cluster *cluster, const char *path, const struct account *maker,
                 struct problem *problem)
{
    if (mkdir(path, 0700) != 0 ||
        (cluster->folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
        (maker->uid != geteuid() && fchown(cluster->folder, maker->uid, maker->gid) != 0))
        return unusable(cluster, problem);
    return run_initdb(cluster, maker, problem);
}

/* initdb refuses a user who has no name. */
static bool fill_as_stand_in(struct cluster *cluster, const char *path, struct problem *problem)
{
    struct account stand_in;

    if (!account_stand_in(cluster->setup.account, &stand_in, problem))
        return false;
    bool filled = fill(cluster, path, &stand_in, problem) && hand_over(cluster, path, stand_in.uid, problem);
    account_free(&stand_in);
    return filled;
}

/* Under another name until it is whole, so that a start which is cut short leaves nothing to clean up, and
 * inside a folder that only we may enter. */
static bool create(struct cluster *cluster, struct problem *problem)
{
    const struct account *owner = cluster->setup.account;

    cluster->programs = cluster->setup.purpose == STORE_SUCCESSOR ? programs_newest() : programs_usual();
    if (cluster->programs.folder == NULL) {
        problem_say(problem, "PostgreSQL is neither in /usr/lib/postgresql nor on PATH");
        return problem_hint(problem, "Install it, or name your own database with --db-url.");
    }

    char *workshop = string_format("%s.new", cluster->path), *draft = string_format("%s/data", workshop);
    remove_tree(workshop);
    bool made = (mkdir(workshop, 0700) == 0 || unusable(cluster, problem)) &&
                (owner->listed || geteuid() != 0 ? fill(cluster, draft, owner, problem)
                                                 : fill_as_stand_in(cluster, draft, problem)) &&
                ((rename(draft, cluster->path) == 0 && fsync(cluster->setup.state_dir->folder) == 0) ||
                 unusable(cluster, problem));
    remove_tree(workshop);
    free(workshop);
    free(draft);
    return made;
}

/* We hold the lock that every server of ours inherits, so one that left these files is dead, whichever
 * process has its pid by now. A server that was started by hand names its real folder, and keeps them. */
static void remove_stale_locks(const struct cluster *cluster)
{
    char *lock = file_tail(cluster->folder, "postmaster.pid");

    if (*lock == '\0' || strstr(lock, "\n" CLUSTER_PATH "\n") != NULL) {
        unlinkat(cluster->folder, "postmaster.pid", 0);
        unlinkat(cluster->folder, ".s.PGSQL." CLUSTER_PORT ".lock", 0);
        unlinkat(cluster->folder, ".s.PGSQL." CLUSTER_SECLUDED_PORT ".lock", 0);
    }
    free(lock);
}

/* Only from `nobody`, to whom version 0.1 gave it. Any other owner was somebody's choice. */
static bool take_from(const struct cluster *cluster, uid_t owner, struct problem *problem)
{
    if (geteuid() == 0 && account_is_shared(owner))
        return hand_over(cluster, cluster->path, owner, problem);
    problem_say(problem, "the private store \"%s\" belongs to uid %u, not to user \"%s\"", cluster->path,
                owner, cluster->setup.account->name);
    return problem_hint(problem, "Leave `user` unset or name its owner, or hand it over with chown -R.");
}

static bool find_programs(struct cluster *cluster, struct problem *problem)
{
    char *noted = file_tail(cluster->folder, "PG_VERSION");
    int version = (int)strtol(noted, NULL, 10);

    free(noted);
    if (version <= 0)
        return problem_say(problem, "the private store \"%s\" has no readable PG_VERSION", cluster->path);
    cluster->programs = programs_of_version(version);
    if (cluster->programs.folder != NULL)
        return true;
    problem_say(
        problem,
        "the private store \"%s\" needs PostgreSQL %d, which is neither in /usr/lib/postgresql nor on PATH",
        cluster->path, version);
    return problem_hint(
        problem, "Install that version again. `taskwell upgrade` then moves the store to a newer one.");
}

static bool reuse(struct cluster *cluster, struct problem *problem)
{
    struct stat status;

    if (fstat(cluster->folder, &status) != 0)
        return unusable(cluster, problem);
    if (status.st_uid != cluster->setup.account->uid && !take_from(cluster, status.st_uid, problem))
        return false;
    remove_stale_locks(cluster);
    return find_programs(cluster, problem);
}

bool cluster_open(struct cluster *cluster, const struct postgres_setup *setup, struct problem *problem)
{
    static const char *const names[] = {
        [STORE_LASTING] = "postgres", [STORE_EPHEMERAL] = "ephemeral", [STORE_SUCCESSOR] = "postgres.next"
    };

    /* A killed daemon or upgrade may have left them. */
    for (enum store_purpose purpose = STORE_EPHEMERAL; purpose <= STORE_SUCCESSOR; purpose++) {
        char *leftover = string_format("%s/%s", setup->state_dir->path, names[purpose]);

        remove_tree(leftover);
        free(leftover);
    }
    *cluster = (struct cluster){ .setup = *setup, .owner = account_copy(setup->account), .folder = -1 };
    cluster->setup.account = &cluster->owner;
    cluster->path = string_format("%s/%s", setup->state_dir->path, names[setup->purpose]);

    if (setup->account->uid == 0) {
        problem_say(problem, "the private PostgreSQL cannot run as root");
        return problem_hint(problem, "Name another user with --user, or your own database with --db-url.");
    }
    cluster->folder = open(cluster->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cluster->folder >= 0)
        return reuse(cluster, problem);
    return errno == ENOENT ? create(cluster, problem) : unusable(cluster, problem);
}

void cluster_close(struct cluster *cluster)
{
    if (cluster->folder >= 0)
        close(cluster->folder);
    if (cluster->setup.purpose != STORE_LASTING)
        remove_tree(cluster->path);
    account_free(&cluster->owner);
    free(cluster->path);
    free(cluster->programs.folder);
}
