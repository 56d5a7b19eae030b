/* master/cli/submit.h - the draft that a command line describes. */
#pragma once

#include "master/cli/options.h"

/* Adds all its members but the id to an open object. The text may be NULL. */
bool submit_put_fields(struct buffer *out, const struct cli_options *options, const char *text,
                       struct problem *problem);

/* Writes it to `out`, which is empty. False if it is not valid. */
bool submit_write_draft(struct buffer *out, const struct cli_options *options, const char *id,
                        struct problem *problem);
