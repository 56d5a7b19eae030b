/* action/spawn.h - turns a path and a few descriptors into a process, tied to a lifeline.
 *
 * The lifeline is a pipe whose two ends one process holds. When it writes to the pipe, or either end closes
 * for whatever reason, the kernel sends the other end's signal, which is set to be SIGKILL for the program's
 * group. So nobody has to survive the holder to clean up, a reused process id is never hit, and the holder
 * needs no right to signal the program. The warning is a second such pipe, whose signal is SIGTERM. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct invocation {
    const char *path;
    char *const *argv, *const *environment;
    bool keeps_folder; /* else it starts in / */
};

/* A program's wires are the descriptors that tie it to whoever asked for it, in this order. */
enum {
    WIRE_INPUT,
    WIRE_OUTPUT,
    WIRE_ERRORS,
    WIRE_LIFELINE_READ,
    WIRE_LIFELINE_WRITE,
    WIRE_WARNING, /* the end to read */
    WIRE_REPORT,  /* a pipe to the lifeline's holder */
    WIRES,
};

#define SAME_USER ((uid_t)-1)

/* Both start a session with default signal handling, and return the pid, or -1 with errno set. */

/* The program gets the first three wires and no other descriptor. */
pid_t spawn_program(const struct invocation *invocation, const int wires[static WIRES], uid_t user);

/* For a go-between that will start the program. It gets the wires, and `extra` after them. */
pid_t spawn_wrapper(const struct invocation *invocation, const int wires[static WIRES], int extra);

/* The exit status in a wait status, or minus the signal. */
int spawn_status(int wait_status);

/* Skips those that are -1. */
void close_all(const int *fds, size_t count);
