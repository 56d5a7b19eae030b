/* task/ties.h - the fields that tie a task to others and to the clock: after, fill, sequence, deadline. Pure.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

enum { TIES_MAX_AFTER = 100, TIES_MAX_FILL = 100, TIES_MAX_SEQUENCE = 200, TIES_MAX_FILLED = 1 << 20 };

/* Strings are owned, and NULL if absent. */
struct ties {
    char *after;      /* a JSON object that maps each id to its condition, also if a list was given */
    struct span fill; /* as submitted */
    char *sequence;
    bool expires;      /* it has a deadline: */
    usec deadline;     /* this moment, or if that is 0, */
    usec time_allowed; /* this long after the submit */
};

/* Each takes an absent value, and fails with a 400 invalid_task. Read `after` before `fill`. */
bool ties_read_after(struct ties *ties, const struct json *value, const char *own_id,
                     struct problem *problem);
bool ties_read_fill(struct ties *ties, const struct json *value, struct span payload,
                    struct problem *problem);
bool ties_read_deadline(struct ties *ties, const struct json *value, struct problem *problem);

/* Whether it may have to wait for other tasks. */
bool ties_may_block(const struct ties *ties);

/* The payload with its places filled, to free. `inputs` is a JSON object of results by id. NULL, with the
 * problem, if one is missing or they are too large. */
char *ties_fill(const struct ties *ties, struct span payload, struct span inputs, struct problem *problem);

void ties_free(struct ties *ties);
