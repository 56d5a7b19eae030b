/* Nothing here takes the lock: only the master fills and empties seats, and the lease is written last. */
#include "shm/workers.h"

#include <sys/eventfd.h>

#include "shm/layout.h"

int worker_entry_assign(struct segment *segment, int64_t lease)
{
    for (unsigned number = 0; number < segment->seat_count; number++) {
        struct seat *seat = &segment->seats[number];

        if (seat->lease != 0)
            continue;
        seat->pid = 0;
        seat->heartbeat = 0;
        seat->ready = false;
        wakeup_take(segment, number);
        if (number >= segment->seats_used)
            segment->seats_used = number + 1;
        seat->lease = lease;
        segment->newest_lease = lease;
        return (int)number;
    }
    return -1;
}

void worker_entry_set_pid(struct segment *segment, unsigned seat, int pid)
{
    segment->seats[seat].pid = pid;
}

size_t worker_entries_list(struct segment *segment, struct worker_view views[static WORKERS_MAX],
                           int64_t *newest_lease)
{
    size_t count = 0;

    /* Read first, so that a worker seated during the walk is newer than this and not taken for dead. */
    *newest_lease = segment->newest_lease;
    for (unsigned number = 0; number < segment->seats_used; number++) {
        struct seat *seat = &segment->seats[number];
        int64_t lease = seat->lease;

        if (lease != 0)
            views[count++] = (struct worker_view){ number, seat->pid, lease, seat->heartbeat, seat->ready };
    }
    return count;
}

void worker_entry_beat(struct segment *segment, unsigned seat, int64_t now)
{
    segment->seats[seat].heartbeat = now;
}

void worker_entry_set_ready(struct segment *segment, unsigned seat)
{
    segment->seats[seat].ready = true;
}

int wakeup_fd(struct segment *segment, unsigned seat)
{
    return segment->seats[seat].bell_fd;
}

void wakeup_send(struct segment *segment, unsigned seat, enum bell bell)
{
    if (atomic_fetch_or(&segment->seats[seat].bells, bell) == 0)
        eventfd_write(segment->seats[seat].bell_fd, 1);
}

void wakeup_send_all(struct segment *segment, unsigned bells)
{
    for (unsigned number = 0; number < segment->seats_used; number++) {
        struct seat *seat = &segment->seats[number];

        if (seat->lease != 0) {
            seat->bells |= bells;
            eventfd_write(seat->bell_fd, 1);
        }
    }
}

unsigned wakeup_take(struct segment *segment, unsigned seat)
{
    eventfd_t rings;

    /* In this order, a bell is either returned now or makes the descriptor readable again. */
    eventfd_read(segment->seats[seat].bell_fd, &rings);
    return atomic_exchange(&segment->seats[seat].bells, 0);
}
