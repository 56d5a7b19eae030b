/* task/run_end.h - what the end of a program's run means, for a command and for `taskwell work`. Pure. */
#pragma once

#include "task/step.h"

/* Adds standard output as storable text, cut to COMMAND_MAX_RESULT. Returns whether there was more. */
bool run_add_result(struct buffer *result, const struct observation *seen);

/* Adds how a run failed, such as "exited with status 3", and then its last words on standard error. */
void run_add_failure(struct buffer *message, const struct observation *seen);

/* Whether we ended it for passing a limit, so that nobody knows how far it got. */
bool run_passed_limit(const struct observation *seen);

/* Whether it could not start only because the host was short of something. */
bool run_lacked_resources(const struct observation *seen);
