/* master/cli/select.h - finds all the tasks that the filter flags select, before any of them is changed. */
#pragma once

#include "base/lists.h"
#include "master/cli/remote.h"
#include "master/cli/report.h"

/* Starts out zeroed but for the first five. */
struct selection {
    struct remote *remote;
    const struct cli_options *options;
    const char *state; /* unless --state names one */
    bool (*wants)(void *arg, const struct json *task);
    void *arg;

    struct words ids; /* oldest first; to free */
    int64_t unsure;   /* deliveries that stayed Running, and may belong to it */
};

/* Whether the filters ask for the tasks that a restore has left in doubt. */
bool select_is_of_restored(const struct cli_options *options);

/* Reports a failure, after which no id is selected. */
enum verdict select_tasks(struct selection *selection);
