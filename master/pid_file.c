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

#define TEND_PAUSE SECOND

struct pid_file {
    char *path, *status_path;
    int fd, status_fd;
    char status[FILE_TAIL_SIZE]; /* padded with NULs */
    usec tended_at;
};

static char *status_path(const char *path)
{
    return string_format("%s.status", path);
}

static bool unwritable(const char *path, struct problem *problem)
{
    return problem_say(problem, "could not write PID file \"%s\": %s", path, strerror(errno));
}

/* Returns the locked descriptor, or -1. */
static int claim(const char *path, struct problem *problem)
{
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);

    if (fd < 0) {
        unwritable(path, problem);
        return -1;
    }
    if (file_lock(fd, path, problem) &&
        ((ftruncate(fd, 0) == 0 && dprintf(fd, "%d\n", getpid()) > 0) || unwritable(path, problem)))
        return fd;
    close(fd);
    return -1;
}

static bool write_status(const struct pid_file *file)
{
    return pwrite(file->status_fd, file->status, sizeof file->status, 0) == sizeof file->status;
}

static bool make_status(struct pid_file *file)
{
    if (file->status_fd >= 0)
        close(file->status_fd);
    unlink(file->status_path);
    file->status_fd = open(file->status_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return write_status(file);
}

struct pid_file *pid_file_create(const char *path, const struct state_dir *state_dir, struct problem *problem)
{
    int fd = claim(path, problem);

    if (fd < 0)
        return NULL;

    struct pid_file *file = memory_new(1, sizeof *file);
    *file = (struct pid_file){ string_copy(path), status_path(path), .fd = fd, .status_fd = -1 };
    if ((make_status(file) && state_dir_note_pid_file(state_dir, path)) || unwritable(path, problem))
        return file;
    pid_file_remove(file);
    return NULL;
}

void pid_file_remove(struct pid_file *file)
{
    if (file == NULL)
        return;
    unlink(file->status_path);
    unlink(file->path);
    if (file->status_fd >= 0)
        close(file->status_fd);
    close(file->fd);
    free(file->status_path);
    free(file->path);
    free(file);
}

static bool is_missing(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

void pid_file_publish(struct pid_file *file, const char *status)
{
    strncpy(file->status, status, sizeof file->status - 1);
    if (!(is_missing(file->status_path) ? make_status(file) : write_status(file)))
        log_warn("STATUS_NOT_WRITTEN", "path", file->status_path, "error", strerror(errno));
}

void pid_file_tend(struct pid_file *file)
{
    usec now = clock_monotonic();
    struct problem problem;

    if (now - file->tended_at < TEND_PAUSE)
        return;
    file->tended_at = now;

    int fd = is_missing(file->path) ? claim(file->path, &problem) : -1;
    if (fd >= 0) {
        close(file->fd);
        file->fd = fd;
    }
    if (is_missing(file->status_path))
        make_status(file);
}

bool pid_file_find(const struct server_settings *server, pid_t *master, struct problem *problem)
{
    const char *path = server->pid_file;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    *master = 0;
    if (fd < 0 && errno != ENOENT)
        return problem_say(problem, "could not read PID file \"%s\": %s", path, strerror(errno));
    if (fd >= 0) {
        *master = file_locker(fd);
        close(fd);
    }
    if (*master == 0)
        *master = state_dir_master(server->state_dir, path);
    return *master >= 0 ||
           problem_say(problem, "the daemon of PID file \"%s\" runs in another container", path);
}

/* A read may overlap a write, so two have to agree. */
char *pid_file_status(const char *path)
{
    char *beside = status_path(path), *status = file_tail(AT_FDCWD, beside), *earlier = NULL;

    do {
        free(earlier);
        earlier = status;
        status = file_tail(AT_FDCWD, beside);
    } while (strcmp(status, earlier) != 0);
    free(earlier);
    free(beside);
    return status;
}
