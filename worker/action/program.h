/* action/program.h - starts a program in a process group that cannot outlive this process.
 *
 * The lifeline is a pipe whose two ends we alone hold. When either end closes, for whatever reason, the
 * kernel sends the other end's signal, which is set to be SIGKILL for the group. So nobody has to survive us
 * to clean up, and a reused process id is never hit. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct program {
    pid_t pid;          /* also its group and session */
    int ended;          /* readable once it has ended */
    int output, errors; /* non-blocking */
    int lifeline[2];
};

/* The program runs in / with `input` on standard input, no other descriptor than the standard three, and
 * default signal handling. Returns 0, or an errno, and then there is no process but still one to release. */
int program_start(struct program *program, const char *path, char *const argv[], char *const environment[],
                  struct span input);

/* Kills the whole group. Not after program_reap(). */
void program_kill(const struct program *program);

/* Once it has ended: kills the rest of its group and returns its exit status, or minus its signal. */
int program_reap(const struct program *program);

void program_release(struct program *program);
