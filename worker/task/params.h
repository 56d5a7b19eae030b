/* task/params.h - a delivery's `params`: named strings that fill a supplier's templates. Pure. */
#pragma once

#include "base/lists.h"

enum { PARAMS_MAX = 16 };

/* Sorted by name. Starts out zeroed. */
struct params {
    struct words names, values;
};

/* The name is not there yet. */
void params_add(struct params *params, const char *name, const char *value);

/* NULL if there is none. */
const char *params_find(const struct params *params, struct span name);

struct params params_copy(const struct params *params);
void params_free(struct params *params);
