/* master/cli/change.h - cancel, resolve and retry. A few named tasks get a request each. For more, and for
 * filters, the daemon carries out a bulk action. */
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
