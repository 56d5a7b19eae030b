/* master/cli/bulk.h - has the daemon change many tasks, and follows it. The daemon selects, orders and skips.
 */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

/* With no ids, the filters select. SIGINT and SIGTERM stop the bulk action, and end us after its report. */
enum verdict bulk_change(struct remote *remote, const struct cli_options *options, const char *verb,
                         char *const ids[], size_t id_count);

/* Starts one that is planned or stopped, and reports its end. */
enum verdict bulk_carry_out(struct remote *remote, const struct cli_options *options, const struct json *bulk,
                            bool each_refusal);

void bulk_say_dry_run(const char *verb, int64_t count);
