#include "base/steady.h"

#include <sys/param.h>

/* Anything less is drift. */
#define SMALLEST_STEP (250 * MILLISECOND)

usec steady_learn(struct steady *steady, const struct clock_reading *reading)
{
    /* What other workers have seen, and this one has not. */
    usec gained = MAX(reading->gained - steady->gained, 0), lost = MAX(reading->lost - steady->lost, 0);
    bool is_first = !steady->known, is_told = is_first || gained > 0 || lost > 0;

    if (reading->asked_at < steady->stepped_at) /* it may be from before that step */
        return 0;
    steady->gained += gained;
    steady->lost += lost;

    /* The store read its clock somewhere between the question and the answer. */
    usec time = reading->wall + steady->lost - steady->gained;
    usec least = time - reading->answered_at, most = time - reading->asked_at;
    usec fitting = steady->known ? MIN(MAX(steady->offset, least), most) : least;
    usec step = fitting - steady->offset;
    bool is_drift = !is_first && step > -SMALLEST_STEP && step < steady->slack + SMALLEST_STEP;

    steady->known = true;
    steady->slack = is_first ? most - least : MAX(MIN(most - fitting, steady->slack - step), 0);
    if (is_told)
        steady->stepped_at = reading->answered_at;

    /* The news may be of a step that never was, that of a frozen host. Then it puts this clock back. It never
     * puts it forward, unless it takes back what was lost. */
    if (is_first || is_drift || (is_told && step < lost + SMALLEST_STEP)) {
        steady->offset = fitting;
        return 0;
    }
    steady->gained += MAX(step, 0);
    steady->lost += MAX(-step, 0);
    steady->stepped_at = reading->answered_at;
    return step;
}

usec steady_now(const struct steady *steady, usec monotonic)
{
    return monotonic + steady->offset;
}

usec steady_wall(const struct steady *steady, usec monotonic)
{
    return steady_now(steady, monotonic) + steady->gained - steady->lost;
}

usec steady_latest(const struct steady *steady, usec monotonic)
{
    return steady_now(steady, monotonic) + steady->gained;
}
