#include "shm/lanes.h"

#include <assert.h>

#include "shm/layout.h"

static bool is_same_use(const struct lane_use *one, const struct lane_use *other)
{
    return one->tenant == other->tenant && one->target == other->target && one->purpose == other->purpose &&
           one->in_reserve == other->in_reserve;
}

int lanes_enter(struct segment *segment, unsigned worker, const struct lane_use *use, unsigned count)
{
    unsigned used = segment->shares_used, unused = used;

    for (unsigned number = 0; number < used; number++) {
        struct lane_share *share = &segment->shares[number];

        if (share->count > 0 && share->worker == worker && is_same_use(&share->use, use)) {
            share->count += count;
            return (int)number;
        }
        if (share->count == 0 && unused == used)
            unused = number;
    }
    assert(unused < segment->slot_count);
    segment->shares_used += unused == used;
    segment->shares[unused].worker = worker;
    segment->shares[unused].use = *use;
    segment->shares[unused].count = count;
    return (int)unused;
}

void lanes_leave(struct segment *segment, int share)
{
    segment->shares[share].count--;
    while (segment->shares_used > 0 && segment->shares[segment->shares_used - 1].count == 0)
        segment->shares_used--;
}

struct total_load lanes_total(const struct segment *segment, unsigned worker)
{
    struct total_load load = { 0 };

    for (unsigned number = 0, used = segment->shares_used; number < used; number++) {
        const struct lane_share *share = &segment->shares[number];
        unsigned count = share->count;

        load.all += count;
        load.own += share->worker == worker ? count : 0;
        if (count > 0 && target_is_ailing(share->use.target, share->use.purpose)) {
            load.ailing += count;
            load.ailing_in_reserve += share->use.in_reserve ? count : 0;
        }
    }
    return load;
}

struct lane_load lanes_load(const struct segment *segment, uint64_t tenant,
                            const struct shared_target *target)
{
    struct lane_load load = { 0 };

    for (unsigned number = 0, used = segment->shares_used; number < used; number++) {
        const struct lane_share *share = &segment->shares[number];
        bool same_tenant = share->use.tenant == tenant, same_target = share->use.target == target;

        load.tenant += same_tenant ? share->count : 0;
        load.target[share->use.purpose] += same_target ? share->count : 0;
        load.lane += same_tenant && same_target ? share->count : 0;
    }
    return load;
}

void lanes_forget(struct segment *segment, unsigned worker)
{
    for (unsigned number = 0; number < segment->shares_used; number++)
        if (segment->shares[number].worker == worker)
            segment->shares[number].count = 0;
}
