/* master/cli/pages.h - walks the tasks that the filter flags select, newest first, a page at a time. */
#pragma once

#include "master/cli/remote.h"

/* Starts out zeroed but for the first four. */
struct pages {
    struct remote *remote;
    const struct cli_options *options;
    const char *state; /* unless --state names one; may be NULL */
    int64_t room;      /* for more tasks */

    struct errand errand;
    bool begun;
    bool more; /* there are tasks beyond those returned */
};

/* Whether --state and --since make sense. */
bool pages_check(const struct cli_options *options, struct problem *problem);

/* The next array of tasks, good until the next call. NULL at the end, and then `failure` is set if a request
 * failed. */
const struct json *pages_next(struct pages *pages, const struct problem **failure);
void pages_free(struct pages *pages);
