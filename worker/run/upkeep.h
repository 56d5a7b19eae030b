/* run/upkeep.h - the periodic work that nothing waits for: looking for changes to the tasks that run here,
 * counting the open tasks, and retention. The last two take a small share of the store's time however large
 * it is. */
#pragma once

#include "run/life.h"

struct upkeep_setup {
    struct store *store;
    struct link *query_link;
    struct reader *reader;
    struct runs *runs;
    const struct departure *departure;
    usec retention;
};

struct upkeep *upkeep_new(const struct upkeep_setup *setup);
void upkeep_free(struct upkeep *upkeep); /* after the store's links */

/* Looks now for cancels and takeovers of the tasks that run here. */
void upkeep_look_for_changes(struct upkeep *upkeep);
