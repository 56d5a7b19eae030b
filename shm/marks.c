#include "shm/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MARKS_FILE "taskwell.marks"

struct pair {
    struct mark present, former;
};

/* Its worker fills the copy that is not current and then counts up, so a kill leaves a whole one. */
struct place {
    atomic_uint notes;
    struct pair copies[2];
};

/* This layout is in users' state_dirs. */
struct marks {
    char open_in[64]; /* the instance that has them open; empty once they are closed and on disk */
    struct place places[WORKERS_MAX];
};

static void *map_file(int folder)
{
    int fd = openat(folder, MARKS_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return MAP_FAILED;
    errno = posix_fallocate(fd, 0, sizeof(struct marks)); /* else a full disk would be a SIGBUS later */
    void *memory =
        errno ? MAP_FAILED : mmap(NULL, sizeof(struct marks), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory;
}

struct marks *marks_open(int folder, const char *instance)
{
    struct marks *marks =
        folder >= 0 ? map_file(folder)
                    : mmap(NULL, sizeof *marks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (marks == MAP_FAILED)
        return NULL;

    /* The instance changes with each boot, and what the last boot had only in memory is gone. */
    if (marks->open_in[0] != '\0' && strncmp(marks->open_in, instance, sizeof marks->open_in) != 0)
        for (struct place *place = marks->places; place < marks->places + WORKERS_MAX; place++)
            place->copies[place->notes % 2].present.complete = false;
    snprintf(marks->open_in, sizeof marks->open_in, "%s", instance);
    msync(marks, sizeof *marks, MS_SYNC);
    return marks;
}

void marks_close(struct marks *marks)
{
    if (marks == NULL)
        return;
    if (msync(marks, sizeof *marks, MS_SYNC) == 0)
        marks->open_in[0] = '\0';
    msync(marks, sizeof *marks, MS_SYNC);
    munmap(marks, sizeof *marks);
}

void marks_note(struct marks *marks, unsigned worker, const struct mark *mark)
{
    struct place *place = &marks->places[worker];
    const struct pair *before = &place->copies[place->notes % 2];

    place->copies[(place->notes + 1) % 2] =
        (struct pair){ *mark, before->present.lease == mark->lease ? before->former : before->present };
    place->notes++;
}

size_t marks_list(const struct marks *marks, struct mark list[static MARKS_MAX])
{
    size_t count = 0;

    for (const struct place *place = marks->places; place < marks->places + WORKERS_MAX; place++) {
        struct pair pair;
        unsigned notes;

        do {
            notes = place->notes;
            pair = place->copies[notes % 2];
            atomic_thread_fence(memory_order_acquire);
        } while (place->notes != notes);
        if (pair.present.lease != 0)
            list[count++] = pair.present;
        if (pair.former.lease != 0)
            list[count++] = pair.former;
    }
    return count;
}
