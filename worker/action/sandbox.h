/* action/sandbox.h - starts a program inside bubblewrap, under a keeper.
 *
 * The program has our user, files and network, but sees no other process and no shared memory, and cannot
 * open the hidden paths or change our executable. The keeper is this very executable. It is needed because
 * bubblewrap tells neither a signal from an exit status nor a failed start from a failed run, and hands
 * non-programs to a shell. */
#pragma once

#include "action/spawn.h"
#include "base/lists.h"

#define SANDBOX_PROGRAM "bwrap"

/* Returns the pid of bubblewrap, which ends after the keeper, or -1 with errno set. */
pid_t sandbox_spawn(const struct invocation *invocation, const int wires[static WIRES],
                    const struct words *hidden);

/* The errno that bubblewrap's last words stand for. */
int sandbox_error(struct span complaint);
