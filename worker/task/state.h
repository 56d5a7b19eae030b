/* task/state.h - the states of a task, and their names. */
#pragma once

#include "base/text.h"

/* The terminal states come last. */
enum state { STATE_QUEUED, STATE_RUNNING, STATE_UNKNOWN, STATE_SUCCEEDED, STATE_FAILED, STATE_CANCELLED };

const char *state_name(enum state state);
bool state_parse(struct span name, enum state *state);
bool state_is_terminal(enum state state);

/* The name of the state that a person typed in any case, or NULL. */
const char *state_meant(const char *text);
