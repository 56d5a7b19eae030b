#include "run/recovery.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

struct watched {
    int64_t id, renewals;
    usec duration, unchanged_since;
    bool is_local, ended, seen, dead;
};

struct recovery {
    struct recovery_setup setup;
    struct watched *leases;
    size_t count;
    struct takeover takeover;
    bool busy;
};

void recovery_see(struct recovery *recovery, const struct lease_view *lease)
{
    size_t index = 0;

    while (index < recovery->count && recovery->leases[index].id != lease->id)
        index++;
    if (index == recovery->count) {
        recovery->leases = memory_resize(recovery->leases, ++recovery->count, sizeof *recovery->leases);
        recovery->leases[index] = (struct watched){ .id = lease->id, .renewals = -1 };
    }

    struct watched *watched = &recovery->leases[index];
    if (watched->renewals != lease->renewals)
        watched->unchanged_since = clock_monotonic();
    watched->renewals = lease->renewals;
    watched->duration = lease->duration;
    watched->is_local = strcmp(lease->instance, recovery->setup.instance) == 0;
    watched->ended = lease->ended;
    watched->seen = true;
}

static bool was_reaped(const struct recovery *recovery, int64_t lease)
{
    struct worker_view workers[WORKERS_MAX];
    int64_t newest;

    for (size_t left = worker_entries_list(recovery->setup.segment, workers, &newest); left > 0; left--)
        if (workers[left - 1].lease == lease)
            return false;
    return lease <= newest;
}

static void take_over_next(struct recovery *recovery)
{
    for (size_t i = 0; i < recovery->count && !recovery->busy; i++) {
        struct watched *lease = &recovery->leases[i];

        if (lease->dead) {
            lease->dead = false;
            recovery->busy = true;
            recovery->takeover.lease = lease->id;
            recovery->takeover.renewals = lease->renewals;
            recovery->takeover.logged = store_logged_by(recovery->setup.store, lease->id);
            writer_send_apart(recovery->setup.writer, takeover_write(&recovery->takeover));
        }
    }
}

void recovery_judge(struct recovery *recovery, usec asked_at, usec late_by)
{
    size_t kept = 0;

    for (size_t i = 0; i < recovery->count; i++) {
        struct watched lease = recovery->leases[i];

        if (!lease.seen)
            continue;
        if (late_by > lease.duration * 3 / 10)
            lease.unchanged_since = clock_monotonic();
        lease.dead = lease.is_local ? was_reaped(recovery, lease.id)
                                    : lease.ended || asked_at - lease.unchanged_since >= lease.duration;
        lease.seen = false;
        recovery->leases[kept++] = lease;
    }
    recovery->count = kept;
    take_over_next(recovery);
}

static void on_unreported(void *arg, const struct task *task)
{
    report_task(((struct recovery *)arg)->setup.reporter, task);
}

static void on_taken_over(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct recovery *recovery = write->arg;
    int64_t released = recovery->takeover.released;

    (void)problem;
    recovery->busy = false;
    if (released > 0) {
        log_warn("TAKEOVER", "tasks", LOG_NUMBER(released));
        store_counters(recovery->setup.store)->takeovers += released;
    }
    if (outcome != WRITE_COMMITTED)
        return;
    /* A claim of the dead that never committed may have hidden tasks. */
    poller_start_over(recovery->setup.poller);
    take_over_next(recovery);
}

struct recovery *recovery_new(const struct recovery_setup *setup)
{
    struct recovery *recovery = memory_new(1, sizeof *recovery);

    recovery->setup = *setup;
    recovery->takeover =
        (struct takeover){ .write = { .done = on_taken_over, .arg = recovery }, .unreported = on_unreported };
    return recovery;
}

void recovery_free(struct recovery *recovery)
{
    free(recovery->leases);
    free(recovery);
}
