/* action/spawn_request.h - what a worker sends its spawner, the process that can change accounts.
 *
 * It names a command and never a path or a user, so a worker can ask for nothing that a tenant could not. */
#pragma once

#include "action/spawn.h"
#include "base/lists.h"

struct spawn_request {
    struct words words; /* the command's name, then its TASKWELL_ variables */
    int wires[WIRES];
};

/* Never waits. */
bool spawn_request_send(int socket, const char *command, char *const variables[],
                        const int wires[static WIRES]);

/* Waits for one. False once the worker is gone, or has sent something else. */
bool spawn_request_receive(int socket, struct spawn_request *request);
void spawn_request_free(struct spawn_request *request);
