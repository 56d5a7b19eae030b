/* action/keeper.h - the parent of a program that the worker cannot start itself, under another account or in
 * a sandbox. It starts the program, ends whatever that leaves behind, and reports how it went. */
#pragma once

#include "action/spawn.h"

struct program_end {
    int error;  /* an errno if the program never started, else 0 */
    int status; /* its exit status, or minus its signal */
};

/* The `error` of a keeper's first report, which is no end. Without that report the program never ran. */
enum { KEEPER_BEGUN = -1 };

_Noreturn void keeper_run(const struct invocation *invocation, const int wires[static WIRES], uid_t user);

/* In place of that, if it cannot even be tried. */
void keeper_report_failure(const int wires[static WIRES], int error);
