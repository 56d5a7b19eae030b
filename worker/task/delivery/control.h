/* task/delivery/control.h - proves an absence. Pure.
 *
 * A gateway, a wrong path or an empty replica also says "not found". So the same query is made for a control:
 * an order that the supplier confirmed before this one was sent. A look-up that misses it proves nothing. */
#pragma once

#include "task/delivery/delivery.h"

/* Whether an absence waits for its control. */
bool control_is_owed(const struct delivery *delivery);

/* Whether today's settings would prove it as they would have when it was seen. */
bool control_still_fits(const struct delivery *delivery);

struct control_search control_search_for(const struct delivery *delivery);

/* Turns the delivery's own query into that for the order that the store found. */
void control_aim(struct delivery *delivery, struct action *query, const struct task *control);

/* Whether that order, which may be NULL, can be asked for. If not, the search is widened, or the absence is
 * judged without it. */
bool control_accept(struct delivery *delivery, const struct task *control);
