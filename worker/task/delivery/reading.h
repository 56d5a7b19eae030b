/* task/delivery/reading.h - what one call to a supplier showed, apart from all that went before. Pure. */
#pragma once

#include "task/step.h"

enum { REASON_ROOM = sizeof((struct step *)0)->reason_text };

enum finding {
    FINDING_NO_EFFECT, /* the request was not written, or the supplier says that it did not process it */
    FINDING_UNCLEAR,   /* after a send this is doubt; after any other call, nothing was learnt */
    FINDING_CONFIRMED,
    FINDING_REJECTED,
    FINDING_IN_PROGRESS,
    FINDING_ABSENT,    /* queries only */
    FINDING_SHOWN,     /* controls, and queries for a retry */
    FINDING_WANTED,    /* prechecks only */
    FINDING_WITHDRAWN, /* prechecks only */
};

struct reading {
    enum finding finding;
    char reason[REASON_ROOM]; /* empty where all is well */
    char *reference;          /* the supplier's name for the order, to free; may be NULL */
    bool foreign;     /* an absence whose body is neither empty nor JSON, so it may not be the supplier's */
    bool of_another;  /* a query showed another order, which may be another tenant's */
    bool by_order_id; /* a query showed an order, and only its order id says that it is ours */
};

/* Of a send, a query or a precheck, which bore the task's key in this format. */
struct reading reading_of(const struct supplier *supplier, const struct task *task, enum call_type call,
                          enum key_format key_format, const struct observation *seen);

/* Whether a query showed the order with this key and id, in whatever status. Takes nothing else from it. */
struct reading reading_of_control(const struct supplier *supplier, const char *key, const char *order_id,
                                  const struct observation *seen);

/* Of the order in a callback, whose key or order id has led to this task. It is never an absence. */
struct reading reading_of_callback(const struct supplier *supplier, const struct task *task,
                                   const struct observation *seen);

bool status_is_success(int status);

/* The reason of a call that had no whole reply. */
const char *ending_reason(const struct observation *seen);
