/* task/delivery/doubt.h - how doubt about a send arises, what ends it, and what it still allows. Pure.
 *
 * These rules never look at budgets or schedules: running out of either proves nothing about an order. */
#pragma once

#include "task/delivery/record.h"

enum conclusion { CONCLUDED_NOTHING, CONCLUDED_CONFIRMED, CONCLUDED_REJECTED };

/* Takes in the verdict on the call in flight, and moves that call to the log. Takes the verdict's reference.
 */
enum conclusion doubt_learn(struct record *record, const struct supplier *supplier, struct verdict *verdict,
                            const struct observation *seen, usec now);

/* The same for a call, if there is one in flight, whose worker had lost the task by `taken_over`. */
void doubt_learn_of_takeover(struct record *record, const struct supplier *supplier, usec taken_over);

/* From when no send so far can still land. FOREVER if there is no telling. */
usec doubt_settles_at(const struct record *record, const struct supplier *supplier);

/* Whether the supplier would know a send that starts now for a duplicate. */
bool doubt_key_lasts(const struct record *record, const struct supplier *supplier, usec now);

bool doubt_can_query(const struct record *record, const struct supplier *supplier, const struct task *task);

/* Whether a send now, although in doubt, either cannot make a second order or has a person's leave. */
bool doubt_allows_resend(const struct record *record, const struct supplier *supplier,
                         const struct task *task, usec now);
