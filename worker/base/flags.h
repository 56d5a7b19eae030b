/* base/flags.h - reads a command line with getopt_long. Names are never abbreviated: --for is not --force. */
#pragma once

#include <getopt.h>

#include "base/problem.h"

/* Beside the `val` of a known flag, which is not negative. A word is an argument that is no flag. */
enum { FLAG_IS_WORD = -1, FLAG_IS_UNKNOWN = -2 };

/* The value is the whole argument for those two. It is NULL for a switch, and where it is missing: a flag
 * never takes the next flag for its value, as an unset shell variable would have it do. */
typedef bool flag_fn(void *arg, int flag, char *value, struct problem *problem);

/* Calls `take` for each argument in turn, until it refuses one. `known` ends with a zeroed row. */
bool flags_parse(const struct option known[], int count, char *const words[], flag_fn *take, void *arg,
                 struct problem *problem);
