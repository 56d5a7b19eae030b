/* master/cli/cli.h - the client commands. They reach a daemon over HTTP only, so they work from any host.
 * `try` needs none: it reads the settings and calls the supplier itself. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

bool cli_has_command(const char *name);

/* argv[0] is a name that cli_has_command() knows. Returns the exit status. */
int cli_main(int argc, char **argv);

/* One indented line for each command, for --help. */
void cli_print_commands(FILE *out);
