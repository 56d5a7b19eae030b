/* api/batch_split.h - cuts the body of a batch into its drafts. Pure. */
#pragma once

#include "task/draft.h"

struct batch_item {
    struct span source; /* borrowed from the body, and not checked */
    size_t line;
};

/* Finds the drafts of a JSON array or of JSON Lines. It only looks for where each ends, so that one which is
 * not even JSON spoils no other. */
bool batch_split(struct span body, struct batch_item items[static BATCH_MAX_DRAFTS], size_t *count,
                 struct problem *problem);
