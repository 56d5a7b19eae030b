#include "schedule/grants.h"

#include <assert.h>
#include <sys/param.h>

#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"

#define QUICK_CALL (10 * MILLISECOND)

struct booking grants_book(struct grants *grants, struct lane *lane, const struct want *want, usec now)
{
    struct booking booking = { .left = { want->granted - want->granted_in_reserve,
                                         want->granted_in_reserve } };

    for (int in_reserve = 0; in_reserve < 2; in_reserve++) {
        struct lane_use use = { lane->tenant_hash, lane->target->shared, want->purpose, in_reserve };

        if (booking.left[in_reserve] > 0)
            booking.shares[in_reserve] =
                lanes_enter(grants->segment, grants->worker, &use, booking.left[in_reserve]);
    }
    target_book(lane->target->shared, (int)want->granted, now);
    return booking;
}

struct grant booking_next(struct booking *booking, struct lane *lane)
{
    int in_reserve = booking->left[0] == 0;

    booking->left[in_reserve]--;
    return (struct grant){
        .lane = lane, .slot = SLOT_NONE, .share = booking->shares[in_reserve], .has_call = true
    };
}

void grants_promise(struct grants *grants, unsigned count, unsigned credit)
{
    grants->promised = count;
    grants->is_committing = true;
    while (credit + grants->kept_count < count)
        grants->kept[grants->kept_count++] = slots_take(grants->segment, grants->worker);
}

void grants_close_commit(struct grants *grants)
{
    grants->promised = 0;
    grants->is_committing = false;
    if (grants->kept_count == 0)
        return;
    segment_lock(grants->segment);
    while (grants->kept_count > 0)
        slots_release(grants->segment, grants->kept[--grants->kept_count]);
    segment_unlock(grants->segment);
    wakeup_waiting(grants->segment, grants->worker);
}

void grant_take_slot(struct grants *grants, struct grant *grant)
{
    usec usual = grant->lane->target->usual_action;

    assert(grants->kept_count > 0);
    grants->promised--;
    grant->slot = grants->kept[--grants->kept_count];
    grant->is_quick = usual > 0 && usual < QUICK_CALL;
    grants->quick += grant->is_quick;
}

bool grant_take_free_slot(struct grants *grants, struct grant *grant)
{
    if (grants->kept_count > 0) {
        grant_take_slot(grants, grant);
        return true;
    }
    grants->promised--;
    segment_lock(grants->segment);
    grant->slot = slots_take(grants->segment, grants->worker);
    segment_unlock(grants->segment);
    return grant->slot != SLOT_NONE;
}

void grant_label(struct grants *grants, const struct grant *grant, const struct task *task)
{
    segment_lock(grants->segment);
    slots_label(grants->segment, grant->slot, task->tenant, task->id);
    segment_unlock(grants->segment);
}

static void leave_lane(struct grants *grants, struct grant *grant)
{
    if (grant->share < 0)
        return;
    segment_lock(grants->segment);
    lanes_leave(grants->segment, grant->share);
    if (grant->has_call)
        target_book(grant->lane->target->shared, -1, clock_monotonic());
    segment_unlock(grants->segment);
    grant->share = -1;
    grant->has_call = false;
    grants->departed++;
    grants->quick -= grant->is_quick;
}

void grant_offer(struct grants *grants, struct grant *grant)
{
    leave_lane(grants, grant);
    grant->offer = grants->commit;
    grants->offered += grant->slot != SLOT_NONE;
}

void grant_withdraw(struct grants *grants, struct grant *grant)
{
    grants->offered -= grant->slot != SLOT_NONE && grant->offer == grants->commit;
}

void grant_end(struct grants *grants, struct grant *grant)
{
    leave_lane(grants, grant);
    if (grant->slot == SLOT_NONE)
        return;

    /* What one commit gives up comes free at once, or another worker would start a commit for the first
     * alone. */
    if (grants->kept_count < grants->promised ||
        (grants->is_committing && grant->offer + 1 == grants->commit)) {
        grants->kept[grants->kept_count++] = grant->slot;
    } else {
        segment_lock(grants->segment);
        slots_release(grants->segment, grant->slot);
        segment_unlock(grants->segment);
        wakeup_waiting(grants->segment, grants->worker);
    }
    grant->slot = SLOT_NONE;
}

static bool is_withheld(const struct grant *grant, usec now)
{
    return now < grant->lane->target->shared->held_until || target_is_paused(grant->lane->target);
}

bool grant_may_call(struct grants *grants, struct grant *grant)
{
    struct shared_target *target = grant->lane->target->shared;
    usec now = clock_monotonic();

    segment_lock(grants->segment);
    if (!grant->has_call && target_calls_allowed(target, now) > 0) {
        target_book(target, 1, now);
        grant->has_call = true;
    }
    bool may = grant->has_call && !is_withheld(grant, now);
    segment_unlock(grants->segment);
    return may;
}

usec grant_book_call(struct grants *grants, struct grant *grant)
{
    struct shared_target *target = grant->lane->target->shared;
    usec now = clock_monotonic();

    segment_lock(grants->segment);
    usec time = is_withheld(grant, now) ? FOREVER : grant->has_call ? now : target_next_call(target);
    if (time < FOREVER && !grant->has_call) {
        target_book(target, 1, now);
        grant->has_call = true;
    }
    segment_unlock(grants->segment);
    return time;
}

void grant_return_call(struct grants *grants, struct grant *grant)
{
    segment_lock(grants->segment);
    target_book(grant->lane->target->shared, -(int)grant->has_call, clock_monotonic());
    segment_unlock(grants->segment);
    grant->has_call = false;
}

void grant_report_call(struct grants *grants, const struct grant *grant, enum call_type call,
                       const struct observation *seen, usec took)
{
    struct target *target = grant->lane->target;
    bool answered = seen->ending == ENDING_COMPLETE ? seen->status < 500 : seen->status / 100 == 2;
    bool timed_out =
        seen->ending == ENDING_TIMED_OUT || (!seen->sent && took >= target->supplier->connect_timeout);
    usec now = clock_monotonic();

    histogram_add(&target->shared->counters.calls, took);
    if (call == CALL_PRECHECK) /* the user's own service answers it */
        return;
    segment_lock(grants->segment);
    target_report(target->shared, call == CALL_SEND ? PURPOSE_SEND : PURPOSE_QUERY,
                  answered    ? CALL_ANSWERED
                  : timed_out ? CALL_TIMED_OUT
                              : CALL_FAILED,
                  now);
    if (seen->retry_after > 0 && seen->status / 100 != 2) /* a 202's is about that order alone */
        target_hold(target->shared, seen->retry_after, now);
    segment_unlock(grants->segment);
}
