#include "task/state.h"

#include <strings.h>

#include "base/memory.h"

static const char *const state_names[] = {
    [STATE_QUEUED] = "Queued",       [STATE_RUNNING] = "Running", [STATE_UNKNOWN] = "Unknown",
    [STATE_SUCCEEDED] = "Succeeded", [STATE_FAILED] = "Failed",   [STATE_CANCELLED] = "Cancelled",
};

const char *state_name(enum state state)
{
    return state_names[state];
}

bool state_parse(struct span name, enum state *state)
{
    for (size_t i = 0; i < COUNT_OF(state_names); i++) {
        if (span_is(name, state_names[i])) {
            *state = (enum state)i;
            return true;
        }
    }
    return false;
}

const char *state_meant(const char *text)
{
    for (enum state state = STATE_QUEUED; state <= STATE_CANCELLED; state++)
        if (strcasecmp(text, state_name(state)) == 0)
            return state_name(state);
    return NULL;
}

bool state_is_terminal(enum state state)
{
    return state >= STATE_SUCCEEDED;
}
