#include "shm/targets.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "shm/layout.h"

#define BUNCHING (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define LONGEST_HOLD MINUTE

enum { FAILURES_UNTIL_DOWN = 5, PAUSE_DOUBLINGS = 3 };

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
        target->held_until = now + BUNCHING;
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

unsigned target_calls_allowed(const struct shared_target *target, usec now)
{
    if (now < target_next_call(target))
        return 0;
    if (target->spacing == 0)
        return UINT_MAX;
    return 1 + (unsigned)((now + BUNCHING - MAX(target->booked_until, now)) / target->spacing);
}

usec target_next_call(const struct shared_target *target)
{
    return MAX(target->spacing > 0 ? target->booked_until - BUNCHING : 0, target->held_until);
}

void target_book(struct shared_target *target, int calls, usec now)
{
    if (target->spacing > 0)
        target->booked_until = MAX(target->booked_until, now) + calls * target->spacing;
}

void target_hold(struct shared_target *target, usec retry_after, usec now)
{
    target->held_until = MAX(target->held_until, now + MIN(retry_after, LONGEST_HOLD));
}

void target_report(struct shared_target *target, enum purpose purpose, enum call_result result, usec now)
{
    struct health *health = &target->health[purpose];

    if (purpose == PURPOSE_SEND)
        target->timed_out = result == CALL_TIMED_OUT;
    if (result == CALL_ANSWERED) {
        *health = (struct health){ 0 };
        return;
    }
    /* Calls that began before it went down are no probes, and do not lengthen the pause. */
    if (now >= health->next_probe && health->failures < FAILURES_UNTIL_DOWN + PAUSE_DOUBLINGS)
        health->failures++;
    if (target_is_down(target, purpose))
        health->next_probe = now + MIN(SECOND << (health->failures - FAILURES_UNTIL_DOWN), LONGEST_PAUSE);
}

bool target_is_down(const struct shared_target *target, enum purpose purpose)
{
    return target->health[purpose].failures >= FAILURES_UNTIL_DOWN;
}

bool target_is_ailing(const struct shared_target *target, enum purpose purpose)
{
    return target->timed_out || target_is_down(target, PURPOSE_SEND) || target_is_down(target, purpose);
}
