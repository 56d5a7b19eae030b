/* master/cli/submit.h - the draft that a command line describes. */
#pragma once

#include "master/cli/options.h"

/* Writes it to `out`, which is empty. False if it is not valid. */
bool submit_write_draft(struct buffer *out, const struct cli_options *options, const char *id,
                        struct problem *problem);
