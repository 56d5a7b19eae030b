/* master/cli/commands.h - the rows of the table in cli.c. Each prints its own results and errors. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

typedef enum verdict command_fn(struct remote *remote, const struct options *options);

command_fn command_submit;                                 /* submit.c */
command_fn command_submit_file;                            /* load.c */
command_fn command_get, command_list, command_summary;     /* read.c */
command_fn command_cancel, command_resolve, command_retry; /* change.c */
