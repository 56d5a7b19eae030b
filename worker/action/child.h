/* action/child.h - runs a configured command on the worker's loop, in a process group of its own.
 *
 * The command gets no shell, no secret and no descriptor but the standard three, and is isolated as the
 * master has decided. Its whole group ends with it, at its time-out, on an interrupt, and with the worker,
 * however that dies. While the worker lives, SIGTERM comes COMMAND_NOTICE before SIGKILL. */
#pragma once

#include "task/step.h"

struct event_base;

/* The task must stay until the callback, which comes exactly once, and never before this has returned. */
struct child *child_start(struct event_base *loop, const struct command *command, const struct task *task,
                          observed_fn *observed, void *arg);

/* The same without a task. The variables and the input are needed only for this call. */
struct child *child_start_with(struct event_base *loop, const struct command *command,
                               char *const variables[], struct span input, observed_fn *observed, void *arg);

/* Ends the group. The callback follows once the child is reaped, with ENDING_INTERRUPTED unless it had
 * already ended by itself. May be called more than once. */
void child_interrupt(struct child *child);
