/* api/resolution.h - reads the body of a resolve. Pure. */
#pragma once

#include "task/step.h"

enum { RESOLUTION_MAX_TEXT = 1024, RESOLUTION_MAX_SIZE = 16 << 10 };

/* Fills in all but the actor. Whatever it returns, the resolution is to be freed. */
bool resolution_parse(struct resolution *resolution, struct span body, struct problem *problem);
void resolution_free(struct resolution *resolution);

/* Whether the body of a retry, which may be anything, says {"force": true}. */
bool resolution_is_forced(struct span body);
