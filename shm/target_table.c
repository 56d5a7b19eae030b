#include "shm/target_table.h"

#include <string.h>
#include <sys/param.h>

#include "shm/layout.h"

#define WAIT_FOR_ROOM (100 * MILLISECOND)

/* An endpoint's entry is one of the few in its set. */
enum { ENDPOINT_SETS = 512, SET_SIZE = 16 };

static int64_t oldest_lease(const struct segment *segment)
{
    int64_t oldest = INT64_MAX;

    for (unsigned number = 0; number < segment->workers_used; number++)
        if (segment->workers[number].lease != 0)
            oldest = MIN(oldest, segment->workers[number].lease);
    return oldest;
}

/* The name is never 0 in between, or a kill would hide the entries behind this one. */
static struct shared_target *take(struct shared_target *target, uint64_t name)
{
    memset(&target->name + 1, 0, sizeof *target - sizeof target->name);
    atomic_signal_fence(memory_order_seq_cst);
    target->name = name;
    return target;
}

/* An entry that no living worker uses is taken only where the name has none. */
static struct shared_target *find(struct segment *segment, uint64_t name)
{
    struct shared_target *unused = NULL;
    int64_t oldest = oldest_lease(segment);

    for (uint64_t step = 0; step < TARGETS_MAX; step++) {
        struct shared_target *target = &segment->targets[(name + step) % TARGETS_MAX];

        if (target->name == name)
            return target;
        if (unused == NULL && target->newest_user < oldest)
            unused = target;
        if (target->name == 0)
            break;
    }
    return unused != NULL ? take(unused, name) : NULL;
}

static void set_spacing(struct shared_target *target, usec spacing, usec now)
{
    if (target->spacing != spacing && target->booked_until != 0)
        target->booked_until = MIN(target->booked_until - target->spacing, now) + spacing;
    target->spacing = spacing;
}

struct shared_target *targets_enter(struct segment *segment, int64_t lease, uint64_t name, usec spacing,
                                    usec now)
{
    struct shared_target *target = find(segment, MAX(name, 1));

    if (target == NULL || target->newest_user > lease)
        return target;
    set_spacing(target, spacing, now);
    target->newest_user = lease;
    return target;
}

/* Of two entries, the one with the earlier time is given up: a booking or a failure is worth remembering. */
static usec wanted_until(const struct shared_target *target, usec now)
{
    if (target_next_call(target) > now)
        return target_next_call(target) + MINUTE;
    return target->used_at + (target_is_ailing(target, PURPOSE_SEND) ? MINUTE : 0);
}

static struct shared_target *find_in_set(struct segment *annex, uint64_t name, usec now)
{
    struct shared_target *set = &annex->targets[(name ^ name >> 32) % ENDPOINT_SETS * SET_SIZE],
                         *spare = NULL;

    for (struct shared_target *target = set; target < set + SET_SIZE; target++)
        if (target->name == name || target->name == 0)
            return target->name == name ? target : take(target, name);
    for (struct shared_target *target = set; target < set + SET_SIZE; target++)
        if (target->used_at != now &&
            (spare == NULL || wanted_until(target, now) < wanted_until(spare, now)) &&
            lanes_load(annex, 0, target).target[PURPOSE_SEND] == 0)
            spare = target;
    return spare != NULL ? take(spare, name) : NULL;
}

struct shared_target *targets_borrow(struct segment *annex, const struct endpoint_view *view, usec now)
{
    struct shared_target *target = find_in_set(annex, MAX(view->name, 1), now);

    if (target == NULL) { /* One more entry stands in for those that must wait for room. */
        target = &annex->targets[(size_t)ENDPOINT_SETS * SET_SIZE];
        target->held_until = now + WAIT_FOR_ROOM;
        return target;
    }
    target->used_at = now;
    if (view->known_at < target->known_at)
        return target;
    if (target->epoch != view->epoch) {
        target->health[PURPOSE_SEND] = (struct health){ 0 };
        target->timed_out = false;
        target->held_until = 0;
    }
    set_spacing(target, view->spacing, now);
    target->epoch = view->epoch;
    target->known_at = view->known_at;
    return target;
}
