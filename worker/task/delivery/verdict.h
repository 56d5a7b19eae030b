/* task/delivery/verdict.h - what one call to a supplier showed, apart from all that went before. Pure. */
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
    FINDING_WANTED,    /* prechecks only */
    FINDING_WITHDRAWN, /* prechecks only */
};

struct verdict {
    enum finding finding;
    char reason[REASON_ROOM]; /* empty where all is well */
    char *reference;          /* the supplier's name for the order, to free; may be NULL */
};

/* `supplier` is NULL if it has left the settings: then no reply proves anything. */
struct verdict verdict_of(const struct supplier *supplier, const struct task *task, enum call_type call,
                          const struct observation *seen);

/* Whether an order id or a reference can stand in a URL's path and in a header. */
bool identifier_is_usable(struct span text);
