#include "api/health.h"

#include "shm/segment.h"

/* For how long a probe may be overdue before its last result says nothing. */
#define STALE_AFTER (5 * SECOND)

enum standing health_of(const struct target *target, struct segment *segment, enum purpose purpose)
{
    struct target_view view = target_view(target, segment);

    if (!view.down[purpose])
        return STANDING_UP;
    segment_lock(segment);
    usec next_probe = target->shared->health[purpose].next_probe;
    segment_unlock(segment);
    return view.active == 0 && clock_monotonic() > next_probe + STALE_AFTER ? STANDING_UNKNOWN
                                                                            : STANDING_DOWN;
}

bool health_is_ailing(const struct target *target, struct segment *segment)
{
    enum standing sends = health_of(target, segment, PURPOSE_SEND);
    enum standing queries = health_of(target, segment, PURPOSE_QUERY);
    bool is_forgotten = (sends == STANDING_UNKNOWN || queries == STANDING_UNKNOWN) &&
                        sends != STANDING_DOWN && queries != STANDING_DOWN;

    return target_view(target, segment).ailing && !is_forgotten;
}

const char *standing_name(enum standing standing)
{
    static const char *const names[] = { "up", "down", "unknown" };

    return names[standing];
}
