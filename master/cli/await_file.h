/* master/cli/await_file.h - waits for the tasks of a submitted file, and says how they ended. */
#pragma once

#include <stdio.h>

#include "master/cli/remote.h"
#include "master/cli/report.h"

/* Reads `ids` from its start. It has one id a line, since there may be millions. */
enum verdict await_file(struct remote *remote, const struct cli_options *options, FILE *ids);
