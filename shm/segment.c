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

static struct segment *lay_out(unsigned seat_count, unsigned slot_count)
{
    size_t size = sizeof(struct segment);
    size_t seats = reserve(&size, seat_count, sizeof(struct seat));
    size_t slots = reserve(&size, slot_count, sizeof(struct slot));
    size_t labels = reserve(&size, slot_count, sizeof(struct slot_label));
    size_t lanes = reserve(&size, LANES_MAX, sizeof(struct lane));
    size_t buckets = reserve(&size, LANE_BUCKETS, sizeof(uint16_t));
    size_t holds = reserve(&size, (size_t)seat_count * LANES_MAX, sizeof(atomic_uint));
    struct segment *segment = map_shared(size);

    if (segment == NULL)
        return NULL;
    char *start = (char *)segment;
    segment->size = size;
    segment->slot_count = slot_count;
    segment->seats = (void *)(start + seats);
    segment->slots = (void *)(start + slots);
    segment->labels = (void *)(start + labels);
    segment->lanes = (void *)(start + lanes);
    segment->lane_buckets = (void *)(start + buckets);
    segment->lane_holds = (void *)(start + holds);
    return segment;
}

struct segment *segment_create(unsigned seat_count, unsigned slot_count)
{
    if (seat_count == 0 || seat_count > WORKERS_MAX || slot_count == 0) {
        errno = EINVAL;
        return NULL;
    }
    struct segment *segment = lay_out(seat_count, slot_count);
    if (segment == NULL)
        return NULL;

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&segment->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    sem_init(&segment->free_slots, true, slot_count);
    segment->first_free = SLOT_NONE;

    while (segment->seat_count < seat_count) {
        int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
        if (fd < 0) {
            segment_destroy(segment);
            return NULL;
        }
        segment->seats[segment->seat_count++].bell_fd = fd;
    }
    return segment;
}

void segment_destroy(struct segment *segment)
{
    if (segment == NULL)
        return;
    for (unsigned seat = 0; seat < segment->seat_count; seat++)
        close(segment->seats[seat].bell_fd);
    munmap(segment, segment->size);
}

static void recount(struct segment *segment)
{
    slots_recount(segment);
    lanes_recount(segment);
}

/* Finishes an attempt to lock. A kill during the repair only makes the next holder repeat it. */
static bool is_locked(struct segment *segment, int error)
{
    if (error == EOWNERDEAD) {
        recount(segment);
        wakeup_send_all(segment, WAKEUP_SLOTS);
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

    if (lock_patiently(segment, &stuck))
        segment_unlock(segment);
    return stuck;
}

bool segment_reclaim(struct segment *segment, unsigned seat, int *stuck)
{
    if (!lock_patiently(segment, stuck))
        return false;
    slots_forget(segment, seat);
    lanes_forget(segment, seat);
    recount(segment);
    segment->seats[seat].lease = 0;
    segment_unlock(segment);

    /* It may have died with any bell still to ring. */
    wakeup_send_all(segment, WAKEUP_SLOTS | WAKEUP_TASKS | WAKEUP_LEASES);
    return true;
}

uint32_t segment_hash(const char *name, size_t room)
{
    uint32_t hash = 2166136261U;

    for (size_t i = 0; i + 1 < room && name[i] != '\0'; i++)
        hash = (hash ^ (unsigned char)name[i]) * 16777619U;
    return hash;
}
