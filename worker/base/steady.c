#include "base/steady.h"

#include <sys/param.h>

/* Anything less is drift. */
#define SMALLEST_STEP (250 * MILLISECOND)

usec steady_learn(struct steady *steady, const struct clock_reading *reading)
{
    /* Another worker's totals already cover whatever step this one would see. */
    bool is_told = !steady->known || reading->gained > steady->gained || reading->lost > steady->lost;

    if (reading->asked_at < steady->stepped_at) /* it may be from before that step */
        return 0;
    steady->gained = MAX(steady->gained, reading->gained);
    steady->lost = MAX(steady->lost, reading->lost);

    /* The store read its clock somewhere between the question and the answer. */
    usec time = reading->wall + steady->lost - steady->gained;
    usec least = time - reading->answered_at, most = time - reading->asked_at;
    usec fitting = steady->known ? MIN(MAX(steady->offset, least), most) : least;
    usec step = fitting - steady->offset;

    steady->known = true;
    if (is_told)
        steady->stepped_at = reading->answered_at;
    if (is_told || (step < SMALLEST_STEP && step > -SMALLEST_STEP)) {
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
