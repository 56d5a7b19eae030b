/* master/cli/commands.h - the rows of the table in cli.c. Each prints its own results and errors. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

typedef enum verdict cli_command_fn(struct remote *remote, const struct cli_options *options);

cli_command_fn cli_submit;                                    /* submit.c */
cli_command_fn cli_submit_file;                               /* load.c */
cli_command_fn cli_get, cli_list, cli_summary, cli_suppliers; /* read.c */
cli_command_fn cli_cancel, cli_resolve, cli_retry;            /* actions.c */
cli_command_fn cli_pause, cli_resume;                         /* pause.c */
cli_command_fn cli_try;                                       /* try/try.c */
