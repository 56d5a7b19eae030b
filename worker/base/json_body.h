/* base/json_body.h - the body of a request that is one JSON object with known fields. Pure. */
#pragma once

#include "base/json.h"

/* The object, to free, with its members' children open. A blank body counts as an empty object. The names end
 * with NULL. NULL, with a 413 too_large or a 400, unless it has only these, and each once. */
struct json *json_body_parse(struct span body, size_t largest, const char *const names[],
                             struct problem *problem);
