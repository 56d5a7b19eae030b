/* master/cli/change.h - cancel, resolve and retry. One named task gets the API's request for that. Anything
 * else is a bulk action, whose rules are the daemon's. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

struct change {
    const char *verb, *suffix;
    struct span body;
    bool once;
};

enum verdict change_tasks(struct remote *remote, const struct cli_options *options,
                          const struct change *change, char *const ids[], size_t id_count);
