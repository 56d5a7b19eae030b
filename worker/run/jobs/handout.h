/* run/jobs/handout.h - the jobs of a take, as its reply shows them. */
#pragma once

#include "run/jobs/returns.h"

/* Adds a JSON array of the jobs that a worker may have, and fails the others. Returns whether it has any. */
bool handout_write(struct buffer *out, const struct taking *taking, const struct intake *intake,
                   struct returns *returns);
