/* task/delivery/delivery.h - what the parts of the kind `deliver` work on. All are pure, and each uses only
 * those below it.
 *
 *     deliver.c   the kind: its opening, its JSON and its retry
 *     callback.c  what a supplier says unasked
 *     resolve.c   what a person may decide
 *     round.c     what to do next, within the supplier's budgets
 *     move.c      the ways to use a slot
 *     park.c      the ways to leave a slot
 *     namesake.c  whose order a query by order id has found
 *     control.c   how an absence is proved
 *     catch_up.c  what has happened since the last event
 *     learn.c     what a call means after all that went before
 *     doubt.c     what doubt still allows
 *     record.c    what is remembered between events
 *     terms.c     the settings that a send was made under
 *     reading.c   what one call showed
 *     shown.c     what the pointers find in a reply
 *     filling.c   the placeholders of a request
 *     body.c      the bytes of a send */
#pragma once

#include "task/delivery/record.h"

/* One event in the life of a delivery. The parts change the record, and deliver.c saves it. */
struct delivery {
    const struct task *task;
    const struct task_event *event;
    /* NULL only for a resolve, if this daemon does not let the task use it. */
    const struct supplier *supplier;
    struct record record;
    bool terms_changed; /* there is doubt, and today's settings are not those that it arose under */
};
