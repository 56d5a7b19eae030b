/* run/jobs/outlook.h - what one worker knows of where a queue's ready jobs lie. Pure.
 *
 * A take finds that out for itself by a far look, which walks over the dead rows that no vacuum has removed
 * yet. While that is quick every take does so. Else most go by the levels known here: from news, and from the
 * takes before. */
#pragma once

#include "store/jobs/take.h"

/* Starts out zeroed. */
struct outlook {
    struct job_levels levels;
    uint64_t *heard; /* for each level, the count of news when it was last heard of */
    uint64_t news;
    usec last_far_look; /* how long it took */
    usec looks_far_at;  /* monotonic */
};

void outlook_hear(struct outlook *outlook, struct job_level level);

/* Tells a take where to look, unless it is set on looking far. Returns what outlook_learn() needs, should it
 * be served. */
uint64_t outlook_guide(const struct outlook *outlook, struct taking *taking, usec now);
void outlook_learn(struct outlook *outlook, const struct taking *taking, uint64_t guided, usec now);

/* Whether the last far look was. */
bool outlook_is_slow(const struct outlook *outlook);

void outlook_free(struct outlook *outlook);
