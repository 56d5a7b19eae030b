/* master/cli/bulk.h - has the daemon change many tasks, and follows it. The daemon selects, orders and skips.
 */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

/* With no ids, the filters select. SIGINT and SIGTERM stop the bulk action, and end us after its report. */
enum verdict bulk_change(struct remote *remote, const struct cli_options *options, const char *verb,
                         char *const ids[], size_t id_count);

/* Goes on with it, and reports its end. A plan that was never started is not resumed: nobody has agreed to
 * it. */
enum verdict bulk_resume(struct remote *remote, const struct cli_options *options, const struct json *bulk);

/* Stops it, and waits for the batch in hand. The errand is replaced with the one that has the report. */
void bulk_stop(struct remote *remote, const struct cli_options *options, const struct json *bulk,
               struct errand *errand);
