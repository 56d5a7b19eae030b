/* action/program.h - runs a command's program in a process group that cannot outlive this process.
 *
 * The program gets `input` on standard input, no other descriptor than the standard three, and no variable
 * but the ones given, PATH and LANG. A command that is `at_home` gets just the ones given. */
#pragma once

#include "action/keeper.h"
#include "catalog/command.h"

struct program {
    enum isolation isolation;
    pid_t child;        /* the program or its sandbox; -1 if a spawner started it */
    int ended;          /* readable when program_has_ended() is worth asking */
    int output, errors; /* non-blocking */
    int report, lifeline[2], warning[2];
    struct program_end last_report; /* EAGAIN until a keeper says more */
};

/* Returns 0, or an errno, and then there is no process but still one to release. */
int program_start(struct program *program, const struct command *command, char *const variables[],
                  struct span input);

/* SIGTERM or SIGKILL for the whole group. After either, a program that is yet to start never does. */
void program_warn(const struct program *program);
void program_kill(const struct program *program);

/* Never waits. Must be asked each time that `ended` is readable. */
bool program_has_ended(struct program *program);

/* Once it has ended: kills the rest of its group. `errors` is what came on standard error. */
struct program_end program_reap(struct program *program, struct span errors);

void program_release(struct program *program);

/* For a spawner's child, which then is the program's keeper. */
_Noreturn void program_keep(const struct command *command, char *const variables[],
                            const int wires[static WIRES], uid_t user);
