#include "master/pid_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "master/files.h"

static char *status_path(const char *path)
{
    return string_format("%s.status", path);
}

static void remove_status(const char *path)
{
    char *status = status_path(path);

    unlink(status);
    free(status);
}

static bool unwritable(const char *path, struct problem *problem)
{
    return problem_say(problem, "could not write PID file \"%s\": %s", path, strerror(errno));
}

static bool claim(int fd, const char *path, struct problem *problem)
{
    if (!file_lock(fd, path, problem))
        return false;
    remove_status(path);
    return (ftruncate(fd, 0) == 0 && dprintf(fd, "%d\n", getpid()) > 0) || unwritable(path, problem);
}

struct pid_file *pid_file_create(const char *path, struct problem *problem)
{
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);

    if (fd < 0) {
        unwritable(path, problem);
        return NULL;
    }
    if (!claim(fd, path, problem)) {
        close(fd);
        return NULL;
    }
    struct pid_file *file = memory_new(1, sizeof *file);
    *file = (struct pid_file){ string_copy(path), fd };
    return file;
}

void pid_file_remove(struct pid_file *file)
{
    if (file == NULL)
        return;
    remove_status(file->path);
    unlink(file->path);
    close(file->fd);
    free(file->path);
    free(file);
}

void pid_file_publish(const struct pid_file *file, const char *status)
{
    char *path = status_path(file->path), *draft = string_format("%s.new", path);

    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || dprintf(fd, "%s", status) < 0 || rename(draft, path) != 0) {
        log_warn("STATUS_NOT_WRITTEN", "path", path, "error", strerror(errno));
        unlink(draft);
    }
    if (fd >= 0)
        close(fd);
    free(draft);
    free(path);
}

bool pid_file_find(const char *path, pid_t *master, struct problem *problem)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    *master = 0;
    if (fd < 0)
        return errno == ENOENT ||
               problem_say(problem, "could not read PID file \"%s\": %s", path, strerror(errno));
    *master = file_locker(fd);
    close(fd);
    return *master >= 0 ||
           problem_say(problem, "the daemon of PID file \"%s\" runs in another container", path);
}

char *pid_file_status(const char *path)
{
    char *beside = status_path(path), *status = file_tail(AT_FDCWD, beside);

    free(beside);
    return status;
}
