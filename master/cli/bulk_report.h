/* master/cli/bulk_report.h - says what a bulk action did to its tasks, from the daemon's account of it. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

/* If its tasks were `named` by id, each refusal is told, and not only the first few. */
enum verdict bulk_report(struct remote *remote, const struct cli_options *options, const struct json *bulk,
                         bool named);

/* A line for each task. */
enum verdict bulk_report_all(struct remote *remote, const struct cli_options *options,
                             const struct json *bulk);

/* Starts a zeroed errand for /bulk/ID, followed by `suffix`. */
void errand_about_bulk(struct errand *errand, const struct json *bulk, const char *suffix);
