/* master/cli/hints.h - what to type next after a change was refused. */
#pragma once

#include <stdbool.h>

/* NULL if the code needs none of ours. */
const char *hint_for_refusal(const char *verb, bool forced, const char *code);
