/* api/bodies.h - reads the request bodies that are not one draft: a batch, and a resolution. Pure. */
#pragma once

#include "task/step.h"

struct batch_item {
    struct span source; /* borrowed from the body, and not checked */
    size_t line;
};

/* Finds the drafts of a JSON array or of JSON Lines. It only looks for where each ends, so that one which is
 * not even JSON spoils no other. */
bool batch_split(struct span body, struct batch_item items[static BATCH_MAX_DRAFTS], size_t *count,
                 struct problem *problem);

enum { RESOLUTION_MAX_TEXT = 1024, RESOLUTION_MAX_SIZE = 16 << 10 };

/* Fills in all but the actor. Whatever it returns, the resolution is to be freed. */
bool resolution_parse(struct resolution *resolution, struct span body, struct problem *problem);
void resolution_free(struct resolution *resolution);
