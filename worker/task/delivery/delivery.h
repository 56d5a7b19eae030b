/* task/delivery/delivery.h - the parts of the kind `deliver`. All pure.
 *
 *     verdict.c   what one call showed
 *     doubt.c     what that means after all that went before
 *     round.c     what to do next, within the supplier's budgets
 *     resolve.c   what a person may decide
 *     record.c    what is remembered between events */
#pragma once

#include "task/delivery/doubt.h"

/* One event in the life of a delivery. The functions below change the record, and their caller saves it. */
struct delivery {
    const struct task *task;
    const struct task_event *event;
    const struct supplier *supplier; /* NULL if it has left the settings */
    struct record record;
};

/* For EVENT_START and EVENT_RESUMED. */
struct step round_begin(struct delivery *delivery);

/* For EVENT_OBSERVED. */
struct step round_continue(struct delivery *delivery);

/* For EVENT_RESOLVE. */
struct step resolve_delivery(struct delivery *delivery);

/* Makes the delivery due at once, for a round that the schedule does not pay for. */
struct step round_grant(struct delivery *delivery);

/* Whether the settings and the last precheck still let this task be sent. */
bool delivery_is_wanted(const struct delivery *delivery);

/* Takes the reference, which may be NULL. */
struct step delivery_confirm(struct delivery *delivery, char *reference);
