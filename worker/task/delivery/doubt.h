/* task/delivery/doubt.h - what doubt about a send still allows. Pure.
 *
 * These rules never look at budgets or schedules: running out of either proves nothing about an order. */
#pragma once

#include "task/delivery/delivery.h"

/* Whether there is doubt that holds sends back. A webhook's does not, as its receiver expects repeats. */
bool doubt_binds(const struct delivery *delivery);

/* The longer of `settle` then and now. */
usec doubt_settle(const struct delivery *delivery);

/* From when no send so far can still land. FOREVER if there is no telling. */
usec doubt_settles_at(const struct delivery *delivery);

/* How long the supplier is sure to show an order, or 0 if nothing limits that. */
usec doubt_shown_for(const struct delivery *delivery);

/* Whether the supplier would know a send that starts now for a duplicate. */
bool doubt_key_lasts(const struct delivery *delivery);

/* Whether today's settings alone would say so, and the terms of the doubt do not. */
bool doubt_key_lasts_only_today(const struct delivery *delivery);

bool doubt_can_query(const struct delivery *delivery);

/* The format of the key that such a call bears. Only a forced send departs from that of the doubt. */
bool doubt_key_is_uuid(const struct delivery *delivery, enum call_type call);

/* What speaks against forcing a restored order without having read its attempts, or NULL. */
const char *doubt_against_blind_force(const struct delivery *delivery);

/* Whether a send now, although in doubt, either cannot make a second order or has a person's consent. */
bool doubt_allows_resend(const struct delivery *delivery);

/* How much of callback_within is left since the supplier acknowledged the order, or 0. */
usec doubt_awaits_callback(const struct delivery *delivery);
