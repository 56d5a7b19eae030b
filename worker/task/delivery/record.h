/* task/delivery/record.h - all that a delivery remembers between events, kept as JSON in the task's progress.
 * Pure.
 *
 * Moments are by the event's steady clock, `now`, unless they say otherwise. */
#pragma once

#include "task/attempts.h"
#include "task/delivery/reading.h"
#include "task/delivery/terms.h"

/* A person's consent to one send that the rules would not make by themselves. */
enum consent { CONSENT_NONE, CONSENT_WHILE_KEY_LASTS, CONSENT_FORCED };

/* Where a control is sought, in this order: before the doubt, among the orders that are old enough for the
 * query to be sure to show them, and among all. */
enum control_span { SPAN_BEFORE_DOUBT, SPAN_SETTLED, SPAN_ALL };

/* What was heard since the round began, or since its last send. */
struct answers {
    usec heard_at; /* the latest of them; 0 if there is none */
    int64_t queries;
    usec next_query; /* asking earlier could settle nothing */
    bool absent, prechecked;

    /* An absence that waits for its control. */
    char unproven[KEY_DIGITS + 1]; /* terms_of_query() of the look-up that showed it; else empty */
    bool foreign;                  /* as in its reading */
    bool seeks_control;            /* the store is being asked for one */
    int64_t control_span;          /* enum control_span */
    bool retry_owed; /* first the supplier is asked for the retry, which the store may have lost */
};

/* What a query showed, while the store is asked for a namesake. No part of this is ever shown. */
struct kept_reply {
    int64_t status;  /* 0 if there is none */
    int64_t finding; /* enum finding */
    char reason[REASON_ROOM];
    usec retry_after;
    char *reference, *words;
};

struct call_in_flight {
    usec began;   /* 0 if there is none */
    usec skew;    /* how far the wall clock was ahead then */
    int64_t type; /* enum call_type */
    bool uuid;    /* the format of the key that it bears */

    /* A send. */
    usec window;
    bool strays; /* it was forced, under other terms than the doubt's */
    char digest[KEY_DIGITS + 1];

    /* A control. No part of this is ever shown. */
    char control_key[KEY_ROOM];
    char *control_order_id;

    bool for_retry; /* a query under the key of the task's retry */
    struct kept_reply reply;
};

struct record {
    usec first_intent; /* by the clock `latest`; key_retention is counted from here */
    bool tried;        /* so the next send is a resend */
    bool key_exposed;  /* a send may have shown the key to the supplier */
    bool withdrawn;    /* by a precheck */
    bool abandoned;
    int64_t consent;  /* enum consent */
    bool blind;       /* the consent named no attempt, so it may be one of many that nobody has read */
    usec not_before;  /* backoff and Retry-After: no call starts earlier */
    usec quiet_until; /* Retry-After alone, which outlasts the task */
    int64_t rewinds;  /* the task's, as last seen */

    /* Those of the first doubtful send, or else of the send in flight. With neither, just the contract
     * and the format of the key. */
    struct terms terms;
    usec terms_since; /* that send's intent, by the clock `latest`; 0 if it is `first_intent` */
    bool terms_mixed; /* a later send may have had an effect under other terms */

    /* The doubt. */
    int64_t doubts;    /* the requests written since it arose, the first included; 0 if there is none */
    usec doubt_ended;  /* when the last doubtful send ended */
    bool acknowledged; /* the supplier said that it has the order in hand */
    bool got_2xx;      /* a send did, so the supplier may have said that */
    bool may_be_two;   /* a forced send may have made a second order, and a query shows only one */
    bool query_owed;   /* the supplier was not asked since that send */
    bool held;         /* no absence ends it and no key excuses it: only force sends again */
    bool restored;     /* held, because the store may have lost sends or a cancel */
    bool denied;       /* held, and the latest query showed no order or a refused one */
    bool refused;      /* denied, and it was a refusal, or a retry that tells of one */
    char *reference;
    usec acknowledged_at;     /* callback_within is counted from here */
    bool doubt_cleared;       /* by an absence, though a callback may still tell of that request */
    bool refused_by_callback; /* which did not end the doubt */

    /* The rounds. */
    int64_t rounds;   /* spent, the present one included */
    int64_t crashes;  /* takeovers after the schedule's end */
    usec round_began; /* 0 while parked */
    int64_t round_sends;
    int64_t forced_waits; /* after the schedule's end, for a forced send that has yet to have an effect */
    usec paced_since;     /* it waits for the supplier's rate or a token, in its slot or parked; else 0 */

    struct answers answers;
    struct call_in_flight call;
    char reason[REASON_ROOM]; /* why it is not done yet */
    char cause[REASON_ROOM];  /* the reason that "restored" stands in for */
    struct attempts attempts;
};

/* Empty if the task has no progress. */
void record_read(struct record *record, const struct task *task);
void record_free(struct record *record);

/* Each gives a progress to free. A confirmed delivery needs only its log, and may serve as a control for the
 * url `confirmed_by` unless that is empty. */
char *record_write(const struct record *record);
char *record_write_confirmed(const struct record *record, const char *confirmed_by);

void record_set_reason(struct record *record, const char *reason);

enum key_format key_format_if(bool uuid);

bool record_is_sending(const struct record *record);

/* How a call ended, for the log. */
struct call_end {
    const struct observation *seen; /* NULL while it is in flight */
    const char *reason;
    usec ended;                /* 0 if nobody saw it */
    char *response, *location; /* blanked; may be NULL */
};

/* Moves the call in flight to the log. */
void record_log_call(struct record *record, const struct call_end *end);
