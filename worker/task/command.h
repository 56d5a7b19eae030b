/* task/command.h - how much of a command's output is kept, how much it may write, and how it is ended. */
#pragma once

#include "base/clock.h"

/* From SIGTERM to SIGKILL. */
#define COMMAND_NOTICE (5 * SECOND)

enum {
    COMMAND_MAX_RESULT = 1 << 20,    /* the head of standard output */
    COMMAND_MAX_ERRORS = 4 << 10,    /* the tail of standard error */
    COMMAND_MAX_WRITTEN = 256 << 20, /* on both together; beyond this it has run away, and is killed */
};
