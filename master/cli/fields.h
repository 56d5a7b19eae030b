/* master/cli/fields.h - writes what flags say into a request. */
#pragma once

#include "master/cli/options.h"

/* Adds a member to an open object for each of these flags that has a value. */
bool fields_put(struct buffer *out, const struct cli_options *options, const struct flag_range *list,
                struct problem *problem);

/* A random id, to free. */
char *fields_new_id(void);
