/* task/delivery/namesake.h - keeps a query by order id from taking another task's order for its own. Pure.
 *
 * A namesake is an unrelated task with the same supplier and order id. A reply that shows no key may be about
 * either, so the query stays in flight until the store has said whether there is one. */
#pragma once

#include "task/delivery/delivery.h"

bool namesake_is_possible(const struct delivery *delivery, const struct reading *reading);

/* Keeps the reply, takes the reading's reference, and gives the action that asks the store. */
struct action namesake_seek(struct delivery *delivery, struct reading *reading);

/* With the store's answer: what the reply counts as. `seen` becomes the reply, and borrows `words`, to free.
 */
struct reading namesake_judge(struct delivery *delivery, struct observation *seen, char **words);
