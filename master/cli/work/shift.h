/* master/cli/work/shift.h - takes a queue's jobs, runs a program for each and reports, until told to stop.
 *
 * At most one take and one report are under way. Each is repeated until the daemon answers it. */
#pragma once

#include "catalog/command.h"
#include "master/cli/options.h"
#include "master/cli/report.h"

enum verdict shift_work(const struct cli_options *options, const char *queue, const struct command *command,
                        const struct words *environment);
