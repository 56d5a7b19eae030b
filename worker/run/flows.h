/* run/flows.h - moves flows on where no other commit has: it weighs the tasks that came from SQL or met a
 * lock, works through large numbers of dependents, and ends what is skipped or past its deadline.
 *
 * It does so in short transactions of its own, and leaves the store half its time unless a deadline has
 * passed. */
#pragma once

#include "run/departure.h"
#include "run/report.h"
#include "store/advance.h"

struct flows_setup {
    struct store *store;
    struct writer *writer;
    const struct reporter *reporter;
    const struct departure *departure;
};

struct flows *flows_new(const struct flows_setup *setup);
void flows_free(struct flows *flows); /* after the writer */

void flows_expect(struct flows *flows, struct flow_work work);
