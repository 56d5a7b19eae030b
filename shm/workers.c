/* Only the master fills and frees entries, and the lease is written last. */
#include "shm/workers.h"

#include <sys/eventfd.h>

#include "shm/layout.h"

int worker_entry_assign(struct segment *segment, int64_t lease)
{
    for (unsigned number = 0; number < segment->worker_count; number++) {
        struct worker_entry *entry = &segment->workers[number];

        if (entry->lease != 0)
            continue;
        entry->pid = 0;
        entry->heartbeat = 0;
        entry->ready = false;
        wakeup_take(segment, number);
        if (number >= segment->workers_used)
            segment->workers_used = number + 1;
        entry->lease = lease;
        segment->newest_lease = lease;
        return (int)number;
    }
    return -1;
}

void worker_entry_set_pid(struct segment *segment, unsigned worker, int pid)
{
    segment->workers[worker].pid = pid;
}

size_t worker_entries_list(struct segment *segment, struct worker_view views[static WORKERS_MAX],
                           int64_t *newest_lease)
{
    size_t count = 0;

    /* Read first, so that a worker that enters during the walk is newer than this and not taken for dead. */
    *newest_lease = segment->newest_lease;
    for (unsigned number = 0; number < segment->workers_used; number++) {
        struct worker_entry *entry = &segment->workers[number];
        int64_t lease = entry->lease;

        if (lease != 0)
            views[count++] =
                (struct worker_view){ number, entry->pid, lease, entry->heartbeat, entry->ready };
    }
    return count;
}

void worker_entry_beat(struct segment *segment, unsigned worker, int64_t now)
{
    segment->workers[worker].heartbeat = now;
}

void worker_entry_set_ready(struct segment *segment, unsigned worker)
{
    segment->workers[worker].ready = true;
}

int wakeup_fd(struct segment *segment, unsigned worker)
{
    return segment->workers[worker].wakeup_fd;
}

void wakeup_send(struct segment *segment, unsigned worker, enum wakeup reason)
{
    if (atomic_fetch_or(&segment->workers[worker].wakeups, reason) == 0)
        eventfd_write(segment->workers[worker].wakeup_fd, 1);
}

void wakeup_send_all(struct segment *segment, unsigned reasons)
{
    for (unsigned number = 0; number < segment->workers_used; number++) {
        struct worker_entry *entry = &segment->workers[number];

        if (entry->lease != 0) {
            entry->wakeups |= reasons;
            eventfd_write(entry->wakeup_fd, 1);
        }
    }
}

unsigned wakeup_take(struct segment *segment, unsigned worker)
{
    eventfd_t sent;

    /* In this order, a wakeup is either returned now or makes the descriptor readable again. */
    eventfd_read(segment->workers[worker].wakeup_fd, &sent);
    return atomic_exchange(&segment->workers[worker].wakeups, 0);
}

void wakeup_waiting(struct segment *segment, unsigned sender)
{
    for (unsigned number = 0, used = segment->main->workers_used; number < used; number++)
        if (number != sender && segment->workers[number].demand.is_waiting)
            wakeup_send(segment->main, number, WAKEUP_SLOTS);
}
