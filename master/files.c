#include "master/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "master/process.h"

/* A master that was killed an instant ago may not have let go yet. */
#define DYING_TIME (500 * MILLISECOND)

char *file_tail(int folder, const char *path)
{
    char bytes[FILE_TAIL_SIZE];
    ssize_t size = 0;
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd >= 0) {
        lseek(fd, -(off_t)sizeof bytes, SEEK_END); /* fails on a shorter file, which is then read whole */
        size = read(fd, bytes, sizeof bytes);
        close(fd);
    }
    return span_copy((struct span){ bytes, size > 0 ? (size_t)size : 0 });
}

bool folder_make(const char *path)
{
    char *parent = string_copy(path);

    for (char *slash = parent; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
        *slash = '\0';
        if (slash[1] != '\0')
            mkdir(parent, 0755);
    }
    free(parent);
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

pid_t file_locker(int fd)
{
    struct flock lock = { .l_type = F_WRLCK };

    if (fcntl(fd, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return 0;
    return lock.l_pid > 0 ? lock.l_pid : -1;
}

bool file_lock(int fd, const char *path, struct problem *problem)
{
    usec deadline = clock_monotonic() + DYING_TIME;

    while (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0) {
        if (errno != EAGAIN && errno != EACCES)
            return problem_say(problem, "could not lock \"%s\": %s", path, strerror(errno));
        if (clock_monotonic() > deadline) {
            problem_say(problem, "already running: process %d holds \"%s\"", file_locker(fd), path);
            return problem_hint(problem,
                                "Run `taskwell stop` first, or give this daemon its own --state-dir.");
        }
        if (!process_pause(problem))
            return false;
    }
    return true;
}
