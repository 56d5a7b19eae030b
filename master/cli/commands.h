/* master/cli/commands.h - the client's commands. Each prints its own results and errors. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"

typedef enum verdict cli_command_fn(struct remote *remote, const struct cli_options *options);

struct client_command {
    const char *name, *arguments, *purpose;
    cli_command_fn *run;
    const struct flag_range *flags; /* beside the common ones; may be NULL */
    bool needs_no_daemon;
    bool takes_a_name; /* as its one argument */
    const char *details, *examples;
};

/* Each table ends with a zeroed row. */
extern const struct client_command task_commands[]; /* command_table.c */
extern const struct client_command schedule_actions[], queue_actions[], endpoint_actions[], bulk_actions[];

cli_command_fn cli_submit;                           /* submit.c */
cli_command_fn cli_submit_file;                      /* load.c */
cli_command_fn cli_get;                              /* get.c */
cli_command_fn cli_flow, cli_sequences;              /* flows.c */
cli_command_fn cli_list, cli_summary, cli_suppliers; /* read.c */
cli_command_fn cli_cancel, cli_resolve, cli_retry;   /* actions.c */
cli_command_fn cli_pause, cli_resume;                /* pause.c */
cli_command_fn cli_doctor;                           /* doctor.c */
cli_command_fn cli_work;                             /* work/work.c */
cli_command_fn cli_try;                              /* try/try.c */
