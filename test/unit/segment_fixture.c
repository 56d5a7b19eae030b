#include "test/unit/segment_fixture.h"

#include <criterion/criterion.h>
#include <poll.h>

#include "base/memory.h"

struct segment *segment;

void segment_set_up(unsigned workers, unsigned slots)
{
    segment = memory_require(segment_create(workers, slots));
    for (unsigned worker = 0; worker < workers; worker++) {
        worker_entry_assign(segment, FIRST_LEASE + worker);
        worker_entry_set_pid(segment, worker, FIRST_PID + (int)worker);
    }
}

void segment_tear_down(void)
{
    segment_destroy(segment);
    segment = NULL;
}

void reclaim(unsigned worker)
{
    int stuck;

    cr_assert(segment_reclaim(segment, worker, &stuck));
}

unsigned take_slots(unsigned worker, unsigned count)
{
    unsigned taken = 0;

    while (taken < count && slots_take(segment, worker) != SLOT_NONE)
        taken++;
    return taken;
}

bool is_woken(unsigned worker)
{
    return poll(&(struct pollfd){ wakeup_fd(segment, worker), POLLIN, 0 }, 1, 0) == 1;
}
