/* task/step.h - the conversation between a kind, which decides, and run/, which acts.
 *
 * An event goes in and a step comes out. run/ commits the step's progress before it acts on it, and answers
 * every action with exactly one EVENT_OBSERVED, unless the worker dies or the task changes hands.
 *
 * There is one exception, which saves a commit: the first action of a task that has no progress may be the
 * one that its kind's opening describes, and the opening was committed when the task got its slot. */
#pragma once

#include "catalog/endpoint.h"
#include "task/task.h"

enum { KEY_DIGITS = 32, KEY_ROOM = KEY_DIGITS + 5 }; /* the room fits the dashes of a UUID, and the NUL */

/* The reason of a task that waits for settings that can send it. */
#define REASON_NOT_CONFIGURED "not_configured"

enum action_type {
    ACTION_TIMER,
    ACTION_CALL,
    ACTION_CHILD,
    ACTION_FAN_OUT, /* Makes deliveries. It sees their count as `status`, where it ended as `output` unless it
                     * is through, and why it can make none as `errors`. */
    ACTION_PACE,    /* waits until the event's `may_call` holds. ENDING_WITHHELD: not in this slot */
    ACTION_GET_TOKEN,    /* waits until the event's `has_token` holds, or a fetch has failed */
    ACTION_FIND_CONTROL, /* asks the store for an order to try a query on. ENDING_WITHHELD: it could not say
                          */
};

/* A control is a query for another order, one that the supplier is known to have. */
enum call_type { CALL_SEND, CALL_QUERY, CALL_PRECHECK, CALL_CONTROL };

/* The latest Succeeded task of the same target, in any tenant, whose progress has a member "confirmed_by"
 * that is this one or "*", and that finished in this span of wall time. */
struct control_search {
    char confirmed_by[KEY_DIGITS + 1];
    usec since, before; /* `since` may be 0 */
    bool namesake;      /* instead: an unrelated task, in any tenant, with this one's target and order id */
};

struct action {
    enum action_type type;
    usec duration; /* a timer's length, which may be FOREVER, or the most that a call may take */

    /* ACTION_CALL, and the call that ACTION_GET_TOKEN is for */
    enum call_type call;
    const struct supplier *supplier;

    /* ACTION_CALL: what fills the templates. The step owns it all. */
    char key[KEY_ROOM];         /* as it is sent */
    char *order_id, *reference; /* may be NULL */
    struct params params;

    /* ACTION_FIND_CONTROL */
    struct control_search control;

    /* ACTION_FAN_OUT, with the `key` */
    char *passed; /* where the last one ended, or NULL */

    /* ACTION_CHILD */
    const struct command *command;
};

enum ending {
    ENDING_COMPLETE,    /* the timer ran out, a whole reply came, or the child ended by itself */
    ENDING_WITHHELD,    /* never begun: a cancel, a stop, a reload or a slow commit came first */
    ENDING_INTERRUPTED, /* begun, then cut short by a cancel, a stop or a reload */
    ENDING_DNS_FAILED,
    ENDING_ADDRESS_REFUSED,
    ENDING_CONNECT_FAILED,
    ENDING_TLS_FAILED,
    ENDING_TIMED_OUT,
    ENDING_DISCONNECTED,
    ENDING_TRUNCATED,
    ENDING_TOO_LARGE,
    ENDING_NOT_SPAWNED,
};

/* Whether taskwell itself kept the action from its end. */
bool ending_is_ours(enum ending ending);

struct observation {
    enum ending ending;
    bool sent;          /* a connection was ready for the request, or the child began to run */
    int status;         /* HTTP status or 0; exit status, minus the fatal signal, or a failed spawn's errno */
    struct span output; /* the reply's body, or standard output */
    struct span errors; /* the tail of standard error, or why there was no child */
    usec retry_after;   /* 0 if none was asked for */
    const char *location;       /* of a 3xx; else NULL */
    const char *token;          /* the access token that the call bore, or NULL */
    const struct task *control; /* what ACTION_FIND_CONTROL found, or NULL */
};

/* Borrows the observation. The action is over, and another may be started from here. */
typedef void observed_fn(void *arg, const struct observation *seen);

enum resolve_action { RESOLVE_CONFIRM, RESOLVE_ABANDON, RESOLVE_REJECT, RESOLVE_QUERY, RESOLVE_RESEND };

const char *resolve_action_name(enum resolve_action action);

struct resolution {
    enum resolve_action action;
    const char *reference, *note; /* may be NULL */
    const char *actor;
    bool force;
    bool has_attempt;
    int64_t attempt; /* the highest number that the person has seen */
    bool in_bulk;    /* the number was noted for them, and they have not read the attempts */
};

enum event_type {
    EVENT_START,    /* it has a slot, no progress and no rewinds */
    EVENT_RESUMED,  /* it has a slot, and a past: parked, taken over, inherited or restored */
    EVENT_OBSERVED, /* the action has ended */
    EVENT_RESOLVE,  /* a person decides about an Unknown task, which has no slot: answer with no action */
    EVENT_CALLBACK, /* the supplier tells of a task in any state, as `seen`: answer with no action */
};

/* A worker that is leaving withholds calls and children, and interrupts the timers that would outlast
 * `grace`. On a stop it interrupts the rest when `grace` is over. A cancel interrupts timers and children,
 * never a call. */
enum leaving { LEAVING_NOT, LEAVING_FOR_RELOAD, LEAVING_FOR_STOP };

struct task_event {
    enum event_type type;
    struct observation seen;      /* EVENT_OBSERVED */
    struct resolution resolution; /* EVENT_RESOLVE */

    const struct catalog *catalog;
    const struct endpoint *endpoint; /* of a `webhook` that has a slot */

    /* The store's time, three ways. They are equal until its clock is stepped. */
    usec now;    /* steady: no step moves it, so it never shows more time passed than truly has */
    usec latest; /* moves on with each step forward and never goes back, so it never shows less */
    usec wall;   /* for people, and for comparing with the task's own moments */

    bool may_call;  /* the supplier's rate and Retry-After allow one call now; else take ACTION_PACE first */
    bool has_token; /* a supplier with OAuth has a fresh one; else take ACTION_GET_TOKEN first */
    enum leaving leaving;
    uint32_t dice; /* random, for jitter */
};

/* Whether its deadline forbids a send or a run to begin. */
bool task_is_overdue(const struct task *task, usec wall);

/* How long a task must still wait for its run_at or delay. Only a rewind makes one due before that. */
usec event_until_scheduled(const struct task_event *event, const struct task *task);

enum step_type {
    STEP_ACT,
    STEP_PARK,   /* give up the slot, as Queued or Unknown */
    STEP_FINISH, /* in a terminal state */
    STEP_REFUSE, /* nothing changes. For EVENT_RESOLVE the error is a 409; else only for EVENT_CALLBACK */
};

/* The store itself cancels a Queued task, and one that is parked as Queued after a cancel was requested.
 * So Queued must mean that it is safe to say Cancelled. */
struct step {
    enum step_type type;
    char *progress;     /* NULL leaves it as it is */
    char *key;          /* to be stored with a task that stays open; usually NULL */
    const char *reason; /* a literal or `reason_text`; see step_reason() */
    char reason_text[16];

    struct action action; /* STEP_ACT */
    bool opens;           /* STEP_ACT at EVENT_START: it is the action of the opening */
    bool doubtful;        /* STEP_ACT: should the worker vanish now, the task is Unknown rather than Queued */

    enum state state; /* STEP_PARK, STEP_FINISH */
    usec delay;       /* STEP_PARK: until it is due again; FOREVER if it needs a person */

    char *result;
    const char *error_code; /* a literal */
    char *error_message;
};

/* Both take their string. The result may be NULL, and the code is also the reason. */
struct step step_succeed(char *result);
struct step step_fail(const char *code, char *message);

/* For a task that is overdue, and not in doubt. */
struct step step_expire(void);

/* Copies the message. */
struct step step_refuse(const char *code, const char *message);

/* The state in which the step leaves its task. */
enum state step_state(const struct step *step);

/* The literal `reason`, else `reason_text` (such as "http_503"), else NULL. */
const char *step_reason(const struct step *step);

/* Frees the progress, reference, result and message, all of which must be text that utf8_is_text() takes. */
void step_free(struct step *step);
