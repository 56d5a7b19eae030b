/* master/cli/pages.h - walks what the filter flags select, a page at a time. */
#pragma once

#include "master/cli/remote.h"

/* Starts out zeroed but for the first four. */
struct pages {
    struct remote *remote;
    const struct cli_options *options;
    const char *collection; /* such as "tasks": its path, and its array in a reply */
    int64_t room;           /* for more items */

    struct errand errand;
    bool begun;
    bool more; /* there are items beyond those returned */
};

/* Whether --state makes sense. */
bool pages_check(const struct cli_options *options, struct problem *problem);

void pages_add_filters(struct errand *errand, const struct cli_options *options);

/* The next array, good until the next call. Its items are closed. NULL at the end, and then `failure` is set
 * if a request failed. */
const struct json *pages_next(struct pages *pages, const struct problem **failure);
void pages_free(struct pages *pages);
