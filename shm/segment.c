#include "shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "shm/layout.h"

#define TARGETS_SIZE (TARGETS_MAX * sizeof(struct shared_target))

/* Two tries, because a daemon that was frozen as a whole wakes with the first one spent. */
enum { PATIENCE_SECONDS = 1, PATIENT_TRIES = 2 };

static void *map_shared(size_t size)
{
    unsigned long long chance = 0;
    char name[32];

    if (getrandom(&chance, sizeof chance, 0) < 0)
        return NULL;
    snprintf(name, sizeof name, "/taskwell-%llx", chance);
    int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return NULL;
    shm_unlink(name);

    /* Reserved now, or a full /dev/shm would be a SIGBUS later. */
    errno = posix_fallocate(fd, 0, (off_t)size);
    void *memory = errno ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Returns where an array starts, and moves *size past it. */
static size_t reserve(size_t *size, size_t count, size_t item_size)
{
    size_t start = (*size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;

    *size = start + count * item_size;
    return start;
}

static struct segment *lay_out(unsigned worker_count, unsigned slot_count)
{
    size_t size = sizeof(struct segment);
    size_t workers = reserve(&size, worker_count, sizeof(struct worker_entry));
    size_t slots = reserve(&size, slot_count, sizeof(struct slot));
    size_t labels = reserve(&size, slot_count, sizeof(struct slot_label));
    size_t shares = reserve(&size, slot_count, sizeof(struct lane_share));
    struct segment *segment = map_shared(size);

    if (segment == NULL)
        return NULL;
    char *start = (char *)segment;
    segment->size = size;
    segment->slot_count = slot_count;
    segment->workers = (void *)(start + workers);
    segment->slots = (void *)(start + slots);
    segment->labels = (void *)(start + labels);
    segment->shares = (void *)(start + shares);
    return segment;
}

static struct segment *segment_new(unsigned worker_count, unsigned slot_count)
{
    struct segment *segment = lay_out(worker_count, slot_count);
    if (segment == NULL)
        return NULL;

    /* Large, sparse and seldom used up, so it takes memory only where it is touched. */
    segment->targets =
        mmap(NULL, TARGETS_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (segment->targets == MAP_FAILED) {
        munmap(segment, segment->size);
        return NULL;
    }

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&segment->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    sem_init(&segment->free_slots, true, slot_count);
    segment->first_free = SLOT_NONE;
    segment->main = segment;
    return segment;
}

struct segment *segment_create(unsigned worker_count, unsigned slot_count)
{
    if (worker_count == 0 || worker_count > WORKERS_MAX || slot_count == 0) {
        errno = EINVAL;
        return NULL;
    }

    struct segment *segment = segment_new(worker_count, slot_count);
    while (segment != NULL && segment->worker_count < worker_count) {
        int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
        if (fd < 0) {
            segment_destroy(segment);
            return NULL;
        }
        segment->workers[segment->worker_count++].wakeup_fd = fd;
    }
    return segment;
}

static bool append_annex(struct segment *last, unsigned slot_count)
{
    last->next = segment_new(last->main->worker_count, slot_count);
    if (last->next != NULL)
        last->next->main = last->main;
    return last->next != NULL;
}

bool segment_add_annexes(struct segment *segment, unsigned endpoint_slots)
{
    return append_annex(segment, endpoint_slots) && append_annex(segment->next, EVENT_SLOTS);
}

struct segment *segment_annex(const struct segment *segment, enum annex annex)
{
    return annex == ANNEX_FOR_ENDPOINTS ? segment->next : segment->next->next;
}

void segment_destroy(struct segment *segment)
{
    for (struct segment *next; segment != NULL; segment = next) {
        next = segment->next;
        for (unsigned worker = 0; worker < segment->worker_count; worker++)
            close(segment->workers[worker].wakeup_fd);
        munmap(segment->targets, TARGETS_SIZE);
        munmap(segment, segment->size);
    }
}

/* Finishes an attempt to lock. A kill during the repair only makes the next holder repeat it. */
static bool is_locked(struct segment *segment, int error)
{
    if (error == EOWNERDEAD) {
        slots_recount(segment);
        wakeup_send_all(segment->main, WAKEUP_SLOTS);
        error = pthread_mutex_consistent(&segment->lock);
    }
    return error == 0;
}

void segment_lock(struct segment *segment)
{
    if (!is_locked(segment, pthread_mutex_lock(&segment->lock)))
        abort();
}

void segment_unlock(struct segment *segment)
{
    pthread_mutex_unlock(&segment->lock);
}

static bool lock_patiently(struct segment *segment, int *stuck)
{
    for (int tries = 0; tries < PATIENT_TRIES; tries++) {
        struct timespec deadline;

        clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec += PATIENCE_SECONDS;
        if (is_locked(segment, pthread_mutex_clocklock(&segment->lock, CLOCK_MONOTONIC, &deadline)))
            return true;
    }
    /* The word of a robust futex names its holder: a pid stored after locking could be one step behind. */
    *stuck = segment->lock.__data.__lock & FUTEX_TID_MASK;
    return false;
}

int segment_stuck_holder(struct segment *segment)
{
    int stuck = 0;

    for (; segment != NULL && lock_patiently(segment, &stuck); segment = segment->next)
        segment_unlock(segment);
    return stuck;
}

bool segment_reclaim(struct segment *segment, unsigned worker, int *stuck)
{
    struct segment *part = segment;

    do {
        if (!lock_patiently(part, stuck))
            return false;
        slots_forget(part, worker);
        lanes_forget(part, worker);
        slots_recount(part);
        segment_unlock(part);
    } while ((part = part->next) != NULL);
    segment->workers[worker].lease = 0;

    /* It may have died with any wakeup still to send. */
    wakeup_send_all(segment, WAKEUP_SLOTS | WAKEUP_TASKS | WAKEUP_LEASES);
    return true;
}
