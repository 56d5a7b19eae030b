#include "master/throttle.h"

#include <sys/param.h>

#define SHORTEST_PAUSE (50 * MILLISECOND)
#define LONGEST_PAUSE (2 * SECOND)

bool throttle_allows(const struct throttle *throttle, usec now)
{
    return now >= throttle->started_at + throttle->pause;
}

void throttle_note_end(struct throttle *throttle, bool worked)
{
    if (worked || throttle->pause == 0 || clock_monotonic() - throttle->started_at > LONGEST_PAUSE)
        throttle->pause = SHORTEST_PAUSE;
    else
        throttle->pause = MIN(2 * throttle->pause, LONGEST_PAUSE);
}
