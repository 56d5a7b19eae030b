/* run/recovery.h - watches other workers' leases, and takes over from the dead.
 *
 * A worker of this daemon is dead when the master has reaped it. Any other is when this worker has seen its
 * lease go unrenewed for the whole of its duration. No clock but this host's monotonic one has a say in that.
 */
#pragma once

#include "run/poller.h"
#include "run/report.h"
#include "store/lease.h"
#include "store/writer.h"

struct recovery_setup {
    struct store *store;
    struct writer *writer;
    struct segment *segment;
    const char *instance;
    const struct reporter *reporter;
    struct poller *poller;
};

struct recovery *recovery_new(const struct recovery_setup *setup);
void recovery_free(struct recovery *recovery); /* after its writer */

/* For each lease that a renewal saw, and then once. `asked_at` is when that renewal began. `late_by` is how
 * much later than planned it was answered. If that is long for a lease, the watch of it starts anew, since
 * the store may have been away for its worker too. */
void recovery_see(struct recovery *recovery, const struct lease_view *lease);
void recovery_judge(struct recovery *recovery, usec asked_at, usec late_by);
