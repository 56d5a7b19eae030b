#include "master/home.h"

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

static bool open_lock(struct home *home, const char *state_dir, struct problem *problem)
{
    if (folder_make(state_dir) && (home->path = realpath(state_dir, NULL)) != NULL &&
        (home->folder = open(home->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
        (home->lock = openat(home->folder, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)) >= 0)
        return true;
    problem_say(problem, "could not use state_dir \"%s\": %s", state_dir, strerror(errno));
    return problem_hint(problem, "Name a folder that you may write to with --state-dir.");
}

static bool outwait_predecessor(const struct home *home, struct problem *problem)
{
    usec deadline = clock_monotonic() + PREDECESSOR_PATIENCE;

    while (flock(home->lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return problem_say(problem, "could not lock state_dir \"%s\": %s", home->path, strerror(errno));
        if (clock_monotonic() > deadline) {
            problem_say(problem, "processes of an earlier daemon still use state_dir \"%s\"", home->path);
            return problem_hint(problem, "`fuser -v " LOCK_FILE "` in that folder names them.");
        }
        if (!process_pause(problem))
            return false;
    }
    return true;
}

/* The lock proves a predecessor dead only on this kernel and for this very file: not for a copy of the
 * folder, nor for a clone of the machine. So those make up the name. */
static bool take_name(struct home *home, struct problem *problem)
{
    struct utsname host;
    struct stat lock;

    if (uname(&host) != 0 || fstat(home->lock, &lock) != 0)
        return problem_say(problem, "could not identify state_dir \"%s\": %s", home->path, strerror(errno));

    char *boot = file_tail(AT_FDCWD, "/proc/sys/kernel/random/boot_id");
    char *facts =
        string_format("%s %s %ju %ju", boot, host.nodename, (uintmax_t)lock.st_dev, (uintmax_t)lock.st_ino);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buffer name = { 0 };
    uint64_t bits;

    SHA256((const unsigned char *)facts, strlen(facts), digest);
    buffer_add_hex(&name, digest, NAME_BYTES);
    memcpy(&bits, digest, sizeof bits);
    home->name = buffer_take(&name);
    home->lease_base = (int64_t)(bits >> (64 - LEASE_BASE_BITS));

    bool known = *boot != '\0';
    free(boot);
    free(facts);
    return known || problem_say(problem, "could not read the boot id: is /proc mounted?");
}

struct home *home_enter(const char *state_dir, struct problem *problem)
{
    struct home *home = memory_new(1, sizeof *home);

    home->folder = home->lock = -1;
    if (open_lock(home, state_dir, problem) && file_lock(home->lock, home->path, problem) &&
        outwait_predecessor(home, problem) && take_name(home, problem))
        return home;
    home_leave(home);
    return NULL;
}

void home_leave(struct home *home)
{
    if (home == NULL)
        return;
    if (home->lock >= 0)
        close(home->lock);
    if (home->folder >= 0)
        close(home->folder);
    free(home->path);
    free(home->name);
    free(home);
}

int64_t home_next_lease(struct home *home)
{
    struct timespec uptime;

    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t lease = home->lease_base + uptime.tv_sec * SECOND + uptime.tv_nsec / 1000;
    home->last_lease = lease > home->last_lease ? lease : home->last_lease + 1;
    return home->last_lease;
}
