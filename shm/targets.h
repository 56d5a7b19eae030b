/* shm/targets.h - what all workers must agree on about one supplier, command, endpoint or built-in kind: how
 * fast it is called, how healthy it is, and whether it is paused. Everything here is under the lock.
 *
 * Times are monotonic. Any values are safe, so a kill needs no repair. */
#pragma once

#include "base/clock.h"
#include "shm/counters.h"

/* What a task has its slot for. A supplier's sends and queries are judged apart. */
enum purpose { PURPOSE_SEND, PURPOSE_QUERY, PURPOSES };

struct health {
    unsigned failures; /* in a row */
    usec next_probe;
};

struct shared_target {
    uint64_t name;       /* a hash; 0 if the entry was never used */
    int64_t newest_user; /* the lease of the last worker that has it in its settings */
    usec spacing, booked_until;
    usec held_until; /* by Retry-After */
    struct health health[PURPOSES];
    bool timed_out; /* its latest send */
    bool paused;
    int32_t roster_version; /* of the store, when `paused` was read from it; 0 before that */
    int32_t epoch;          /* of an endpoint, like the next */
    usec known_at, used_at;
    struct target_counters counters;
};

/* How many calls its rate and Retry-After allow now; they may bunch within a tenth of a second. */
unsigned target_calls_allowed(const struct shared_target *target, usec now);

/* When they allow the next. */
usec target_next_call(const struct shared_target *target);

/* Books calls against the rate. Negative for calls that were booked and never made. */
void target_book(struct shared_target *target, int calls, usec now);

/* Holds back other tasks, for up to a minute. */
void target_hold(struct shared_target *target, usec retry_after, usec now);

/* Five failures in a row take it down for that purpose, and one good reply brings it back. While it is down,
 * each failure is followed by a pause that doubles from one second up to five. */
enum call_result { CALL_ANSWERED, CALL_FAILED, CALL_TIMED_OUT };
void target_report(struct shared_target *target, enum purpose purpose, enum call_result result, usec now);

bool target_is_down(const struct shared_target *target, enum purpose purpose);

/* Failing queries do not count against sends, since no later query may come to clear them. */
bool target_is_ailing(const struct shared_target *target, enum purpose purpose);
