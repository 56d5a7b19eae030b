/* task/delivery/record.h - all that a delivery remembers between events, kept as JSON in the task's progress.
 * Pure. */
#pragma once

#include "task/delivery/verdict.h"

/* A person's leave for one send that the rules would not make by themselves. */
enum permit { PERMIT_NONE, PERMIT_WHILE_KEY_LASTS, PERMIT_FORCED };

struct record {
    usec first_intent; /* key_retention is counted from here */
    bool tried;        /* so the next send is a resend */
    bool key_exposed;  /* a send may have shown the key to the supplier */
    bool withdrawn;    /* by a precheck */
    bool webhook;      /* the contract at the last event, in case the supplier leaves the settings */
    int64_t permit;    /* enum permit */
    usec not_before;   /* backoff and Retry-After: no call starts earlier */

    /* The doubt. */
    int64_t doubts;   /* the requests written since it arose, the first included; 0 if there is none */
    usec doubt_ended; /* when the last doubtful send ended */
    bool acknowledged;
    bool query_owed; /* the supplier was not asked since that send */
    char *reference;

    /* The rounds. */
    int64_t rounds;   /* spent, the present one included */
    int64_t crashes;  /* takeovers after the schedule's end */
    usec round_began; /* 0 while parked */
    int64_t round_sends;
    usec paced_since; /* it waits for the supplier's rate; else 0 */

    /* Since the round began, or since its last send. */
    int64_t queries;
    usec next_query; /* asking earlier could settle nothing */
    bool absent, prechecked;

    /* The call in flight. */
    usec call_began;   /* 0 if there is none */
    int64_t call_type; /* enum call_type */
    char call_digest[KEY_DIGITS + 1];

    char reason[REASON_ROOM]; /* why it is not done yet */

    int64_t attempts;
    struct buffer log; /* the first and the latest attempts as the API shows them, joined by commas */
};

/* Empty if the task has no progress. */
void record_read(struct record *record, const struct task *task);

/* To free. */
char *record_write(const struct record *record);
void record_free(struct record *record);

/* Forgets all but the attempts, which is all that a confirmed delivery needs. */
void record_keep_only_log(struct record *record);

/* A retry's progress, to free: what the earlier use of its key still means. NULL if that is nothing. */
char *record_bequest(const struct record *record);

void record_set_reason(struct record *record, const char *reason);

/* Moves the call in flight to the log. `ended` is 0 if nobody saw it end, and `seen` may be NULL. */
void record_log_call(struct record *record, const struct observation *seen, const char *reason, usec ended);
void record_log_resolution(struct record *record, const struct resolution *resolution, usec now);

/* Adds the member "attempts", after moving the call in flight to the log as one without a result. */
void record_put_attempts(struct buffer *out, struct record *record);
