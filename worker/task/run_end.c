#include "task/run_end.h"

#include <errno.h>

#include "base/utf8.h"
#include "task/command.h"

bool run_add_result(struct buffer *result, const struct observation *seen)
{
    utf8_add_repaired(result, seen->output);

    bool truncated = result->size > COMMAND_MAX_RESULT;
    utf8_truncate(result, COMMAND_MAX_RESULT);
    return truncated;
}

void run_add_failure(struct buffer *message, const struct observation *seen)
{
    struct span errors = seen->errors;

    if (seen->ending == ENDING_TIMED_OUT)
        buffer_add_string(message, "ran past its time-out");
    else if (seen->ending == ENDING_TOO_LARGE)
        buffer_printf(message, "wrote more than %d MiB", COMMAND_MAX_WRITTEN >> 20);
    else if (seen->ending == ENDING_NOT_SPAWNED)
        buffer_add_string(message, "could not be started");
    else if (seen->status < 0)
        buffer_printf(message, "was killed by signal %d", -seen->status);
    else
        buffer_printf(message, "exited with status %d", seen->status);

    while (errors.size > 0 && errors.at[errors.size - 1] == '\n')
        errors.size--;
    if (errors.size > 0) {
        buffer_add_string(message, ": ");
        utf8_add_repaired(message, errors);
    }
}

bool run_passed_limit(const struct observation *seen)
{
    return seen->ending == ENDING_TIMED_OUT || seen->ending == ENDING_TOO_LARGE;
}

bool run_lacked_resources(const struct observation *seen)
{
    int error = seen->ending == ENDING_NOT_SPAWNED ? seen->status : 0;

    return error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM;
}
