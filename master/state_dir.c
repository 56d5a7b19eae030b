#include "master/state_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "master/files.h"
#include "master/process.h"

#define LOCK_FILE "taskwell.lock"
#define PREDECESSOR_PATIENCE MINUTE

enum { NAME_BYTES = 16, LEASE_BASE_BITS = 61 };

static bool open_lock(struct state_dir *state_dir, const char *path, struct problem *problem)
{
    if (folder_make(path) && (state_dir->path = realpath(path, NULL)) != NULL &&
        (state_dir->folder = open(state_dir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
        (state_dir->lock =
             openat(state_dir->folder, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) >= 0)
        return true;
    problem_say(problem, "could not use state_dir \"%s\": %s", path, strerror(errno));
    return problem_hint(problem, "Name a folder that you may write to with --state-dir.");
}

static bool outwait_predecessor(const struct state_dir *state_dir, struct problem *problem)
{
    usec deadline = clock_monotonic() + PREDECESSOR_PATIENCE;

    while (flock(state_dir->lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return problem_say(problem, "could not lock state_dir \"%s\": %s", state_dir->path,
                               strerror(errno));
        if (clock_monotonic() > deadline) {
            problem_say(problem, "processes of an earlier daemon still use state_dir \"%s\"",
                        state_dir->path);
            return problem_hint(problem, "`fuser -v " LOCK_FILE "` in that folder names them.");
        }
        if (!process_pause(problem))
            return false;
    }
    return true;
}

/* The lock proves a predecessor dead only on this kernel and for this very file: not for a copy of the
 * folder, nor for a clone of the machine. So those make up the name. */
static bool take_name(struct state_dir *state_dir, struct problem *problem)
{
    struct utsname host;
    struct stat lock;

    if (uname(&host) != 0 || fstat(state_dir->lock, &lock) != 0)
        return problem_say(problem, "could not identify state_dir \"%s\": %s", state_dir->path,
                           strerror(errno));

    char *boot = file_tail(AT_FDCWD, "/proc/sys/kernel/random/boot_id");
    char *facts =
        string_format("%s %s %ju %ju", boot, host.nodename, (uintmax_t)lock.st_dev, (uintmax_t)lock.st_ino);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buffer name = { 0 };
    uint64_t bits;

    SHA256((const unsigned char *)facts, strlen(facts), digest);
    buffer_add_hex(&name, digest, NAME_BYTES);
    memcpy(&bits, digest, sizeof bits);
    state_dir->instance = buffer_take(&name);
    state_dir->lease_base = (int64_t)(bits >> (64 - LEASE_BASE_BITS));

    bool known = *boot != '\0';
    free(boot);
    free(facts);
    return known || problem_say(problem, "could not read the boot id: is /proc mounted?");
}

struct state_dir *state_dir_enter(const char *path, struct problem *problem)
{
    struct state_dir *state_dir = memory_new(1, sizeof *state_dir);

    state_dir->folder = state_dir->lock = -1;
    if (open_lock(state_dir, path, problem) && file_lock(state_dir->lock, state_dir->path, problem) &&
        outwait_predecessor(state_dir, problem) && take_name(state_dir, problem))
        return state_dir;
    state_dir_leave(state_dir);
    return NULL;
}

void state_dir_leave(struct state_dir *state_dir)
{
    if (state_dir == NULL)
        return;
    if (state_dir->lock >= 0)
        close(state_dir->lock);
    if (state_dir->folder >= 0)
        close(state_dir->folder);
    free(state_dir->path);
    free(state_dir->instance);
    free(state_dir);
}

bool state_dir_note_pid_file(const struct state_dir *state_dir, const char *pid_file)
{
    return ftruncate(state_dir->lock, 0) == 0 && pwrite(state_dir->lock, pid_file, strlen(pid_file), 0) > 0;
}

pid_t state_dir_master(const char *path, const char *pid_file)
{
    char *lock = string_format("%s/" LOCK_FILE, path), *noted = file_tail(AT_FDCWD, lock);
    int fd = strcmp(noted, pid_file) == 0 ? open(lock, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    pid_t master = fd >= 0 ? file_locker(fd) : 0;

    if (fd >= 0)
        close(fd);
    free(noted);
    free(lock);
    return master;
}

int64_t state_dir_next_lease(struct state_dir *state_dir)
{
    struct timespec uptime;

    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t lease = state_dir->lease_base + uptime.tv_sec * SECOND + uptime.tv_nsec / 1000;
    state_dir->last_lease = lease > state_dir->last_lease ? lease : state_dir->last_lease + 1;
    return state_dir->last_lease;
}
