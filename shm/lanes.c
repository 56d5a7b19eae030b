/* LANE_NONE is taken everywhere, as a lane without limits. */
#include "shm/lanes.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "shm/layout.h"

enum { FAILURES_UNTIL_DOWN = 5, BUNCHING = 100000, FIRST_PAUSE = 1000000, LONGEST_PAUSE = 5000000 };

static atomic_uint *holds_of(struct segment *segment, unsigned seat)
{
    return &segment->lane_holds[(size_t)seat * LANES_MAX];
}

/* The bucket that has this name, or the empty one where it belongs. */
static uint16_t *bucket_of(struct segment *segment, const char *name)
{
    for (uint32_t at = segment_hash(name, LANE_NAME_ROOM);; at++) {
        uint16_t *bucket = &segment->lane_buckets[at % LANE_BUCKETS];

        if (*bucket == 0 || strncmp(segment->lanes[*bucket - 1].name, name, LANE_NAME_ROOM - 1) == 0)
            return bucket;
    }
}

int lanes_find(struct segment *segment, const char *name)
{
    segment_lock(segment);
    uint16_t *bucket = bucket_of(segment, name);
    if (*bucket == 0 && segment->lanes_used < LANES_MAX) {
        strncpy(segment->lanes[segment->lanes_used].name, name, LANE_NAME_ROOM - 1);
        *bucket = (uint16_t)++segment->lanes_used;
    }
    int lane = *bucket - 1;
    segment_unlock(segment);
    return lane;
}

static bool is_down(const struct lane *lane)
{
    return lane->failures >= FAILURES_UNTIL_DOWN;
}

static int64_t next_start(const struct lane *lane, int64_t now)
{
    return MAX(lane->booked_until, now);
}

static unsigned room_in(const struct lane *lane, struct lane_limits limits, int64_t now)
{
    unsigned room = limits.concurrent > lane->active ? limits.concurrent - lane->active : 0;

    if (is_down(lane))
        room = room > 0 && lane->active == 0 && now >= lane->next_probe;
    if (limits.spacing == 0)
        return room;

    int64_t unbooked = now + BUNCHING - next_start(lane, now);
    int64_t starts = unbooked > 0 ? (unbooked + limits.spacing - 1) / limits.spacing : 0;
    return starts < room ? (unsigned)starts : room;
}

static void pause_probes(struct lane *lane, int64_t now)
{
    int64_t pause = FIRST_PAUSE;

    for (unsigned probe = 0; probe < lane->probes && pause < LONGEST_PAUSE; probe++)
        pause *= 2;
    lane->next_probe = now + MIN(pause, LONGEST_PAUSE);
}

unsigned lanes_enter(struct segment *segment, unsigned seat, int lane, struct lane_limits limits,
                     unsigned count, int64_t now)
{
    if (lane == LANE_NONE)
        return count;
    struct lane *entered = &segment->lanes[lane];

    segment_lock(segment);
    unsigned room = room_in(entered, limits, now);
    if (count > room)
        count = room;
    if (count > 0) {
        holds_of(segment, seat)[lane] += count;
        entered->active += count;
        entered->booked_until = next_start(entered, now) + count * limits.spacing;
        if (is_down(entered)) {
            entered->probes++;
            pause_probes(entered, now);
        }
    }
    segment_unlock(segment);
    return count;
}

unsigned lanes_room(struct segment *segment, int lane, struct lane_limits limits, int64_t now)
{
    if (lane == LANE_NONE)
        return UINT_MAX;
    segment_lock(segment);
    unsigned room = room_in(&segment->lanes[lane], limits, now);
    segment_unlock(segment);
    return room;
}

void lanes_leave(struct segment *segment, unsigned seat, int lane, unsigned count)
{
    if (lane == LANE_NONE)
        return;
    segment_lock(segment);
    holds_of(segment, seat)[lane] -= count;
    segment->lanes[lane].active -= count;
    segment_unlock(segment);
}

void lanes_charge(struct segment *segment, int lane, struct lane_limits limits, int calls, int64_t now)
{
    if (lane == LANE_NONE || calls == 0)
        return;
    struct lane *charged = &segment->lanes[lane];

    segment_lock(segment);
    charged->booked_until = next_start(charged, now) + calls * limits.spacing;
    if (calls < 0 && is_down(charged) && charged->probes > 0) {
        charged->probes--;
        charged->next_probe = now;
    }
    segment_unlock(segment);
}

void lanes_report(struct segment *segment, int lane, bool good, int64_t now)
{
    if (lane == LANE_NONE || (good && segment->lanes[lane].failures == 0))
        return;
    struct lane *called = &segment->lanes[lane];

    segment_lock(segment);
    if (good) {
        called->failures = 0;
    } else if (!is_down(called)) {
        called->probes = 0;
        pause_probes(called, now);
        called->failures++;
    }
    segment_unlock(segment);
}

bool lanes_view(struct segment *segment, int lane, struct lane_view *view)
{
    if (lane < 0 || (unsigned)lane >= segment->lanes_used)
        return false;
    const struct lane *viewed = &segment->lanes[lane];

    segment_lock(segment);
    memcpy(view->name, viewed->name, sizeof view->name);
    view->active = viewed->active;
    view->down = is_down(viewed);
    segment_unlock(segment);
    return true;
}

void lanes_forget(struct segment *segment, unsigned seat)
{
    for (unsigned lane = 0; lane < segment->lanes_used; lane++)
        holds_of(segment, seat)[lane] = 0;
}

void lanes_recount(struct segment *segment)
{
    for (unsigned number = 0; number < segment->lanes_used; number++) {
        struct lane *lane = &segment->lanes[number];

        *bucket_of(segment, lane->name) = (uint16_t)(number + 1);
        lane->active = 0;
        for (unsigned seat = 0; seat < segment->seats_used; seat++)
            lane->active += holds_of(segment, seat)[number];
    }
}
