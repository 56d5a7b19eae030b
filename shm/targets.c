#include "shm/targets.h"

#include <limits.h>
#include <sys/param.h>

#define BUNCHING (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define LONGEST_HOLD MINUTE

enum { FAILURES_UNTIL_DOWN = 5, PAUSE_DOUBLINGS = 3 };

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
