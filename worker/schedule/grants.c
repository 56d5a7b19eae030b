#include "schedule/grants.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"
#include "task/delivery/reading.h"

/* To wait for longer calls costs more than the commits that it saves. */
#define QUICK_CALL (3 * MILLISECOND)

void grants_init(struct grants *grants, struct segment *segment, unsigned worker, unsigned slot_count)
{
    *grants = (struct grants){ .segment = segment,
                               .worker = worker,
                               .commit = 2, /* so that a grant without an offer is of no commit */
                               .kept = memory_new(slot_count, sizeof(int)) };
}

struct booking grants_book(struct grants *grants, struct lane *lane, const struct want *want, usec now)
{
    struct booking booking = { .grants = grants,
                               .spacing = lane->target->shared->spacing,
                               .left = { want->granted - want->granted_in_reserve,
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
    return (struct grant){ .grants = booking->grants,
                           .spacing = booking->spacing,
                           .lane = lane,
                           .slot = SLOT_NONE,
                           .share = booking->shares[in_reserve],
                           .has_call = true,
                           .endpoint = booking->endpoint ? endpoint_hold(booking->endpoint) : NULL };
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

void grant_take_slot(struct grant *grant)
{
    struct grants *grants = grant->grants;
    usec usual = grant->lane->target->usual_action;

    assert(grants->kept_count > 0);
    grants->promised--;
    grant->slot = grants->kept[--grants->kept_count];
    grant->is_quick = usual > 0 && usual < QUICK_CALL;
    grants->quick += grant->is_quick;
}

bool grant_take_free_slot(struct grant *grant)
{
    struct grants *grants = grant->grants;

    if (grants->kept_count > 0) {
        grant_take_slot(grant);
        return true;
    }
    grants->promised--;
    segment_lock(grants->segment);
    grant->slot = slots_take(grants->segment, grants->worker);
    segment_unlock(grants->segment);
    return grant->slot != SLOT_NONE;
}

void grant_label(const struct grant *grant, const struct task *task)
{
    struct grants *grants = grant->grants;

    segment_lock(grants->segment);
    slots_label(grants->segment, grant->slot, task->tenant, task->id);
    segment_unlock(grants->segment);
}

static void leave_lane(struct grant *grant)
{
    struct grants *grants = grant->grants;

    if (grant->share < 0)
        return;
    segment_lock(grants->segment);
    lanes_leave(grants->segment, grant->share);
    if (grant->has_call && grant->spacing == grant->lane->target->shared->spacing)
        target_book(grant->lane->target->shared, -1, clock_monotonic());
    segment_unlock(grants->segment);
    grant->share = -1;
    grant->has_call = false;
    grants->departed++;
    grants->quick -= grant->is_quick;
}

void grant_offer(struct grant *grant)
{
    struct grants *grants = grant->grants;

    leave_lane(grant);
    grant->offer = grants->commit;
    grants->offered += grant->slot != SLOT_NONE;
}

void grant_withdraw(struct grant *grant)
{
    struct grants *grants = grant->grants;

    grants->offered -= grant->slot != SLOT_NONE && grant->offer == grants->commit;
}

void grant_stall(const struct grant *grant)
{
    grant->grants->stalled += grant->is_quick;
}

void grant_end(struct grant *grant)
{
    struct grants *grants = grant->grants;

    leave_lane(grant);
    grants->weight -= grant->weight;
    grant->weight = 0;
    if (grant->endpoint != NULL) {
        grants->ended(grant);
        endpoint_release(grant->endpoint);
        grant->endpoint = NULL;
    }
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

bool grant_may_call(struct grant *grant)
{
    struct grants *grants = grant->grants;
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

usec grant_book_call(struct grant *grant)
{
    struct grants *grants = grant->grants;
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

void grant_return_call(struct grant *grant)
{
    struct grants *grants = grant->grants;

    segment_lock(grants->segment);
    target_book(grant->lane->target->shared, -(int)grant->has_call, clock_monotonic());
    segment_unlock(grants->segment);
    grant->has_call = false;
}

static struct call_record record_of(const struct grant *grant, const struct observation *seen)
{
    struct call_record record = { .succeeded = status_is_success(seen->status),
                                  .failing_since = clock_monotonic(),
                                  .gone = seen->status == 410,
                                  .revision = grant->endpoint->revision };

    *stpncpy(record.uid, grant->endpoint->uid, UID_ROOM - 1) = '\0';
    if (seen->status == 0)
        snprintf(record.failure, sizeof record.failure, "%s", ending_reason(seen));
    else if (!record.succeeded)
        snprintf(record.failure, sizeof record.failure, "http_%d", seen->status);
    return record;
}

void grant_report_call(struct grant *grant, enum call_type call, const struct observation *seen, usec took)
{
    struct grants *grants = grant->grants;
    struct target *target = grant->lane->target;
    bool answered = seen->ending == ENDING_COMPLETE ? seen->status < 500 : seen->status / 100 == 2;
    bool timed_out =
        seen->ending == ENDING_TIMED_OUT || (!seen->sent && took >= target->supplier->connect_timeout);
    usec now = clock_monotonic();

    histogram_add(&(target->whole ? target->whole : target)->shared->counters.calls, took);
    if (grant->endpoint != NULL)
        grant->calls = record_of(grant, seen);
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
