/* base/json_check.h - the grammar of JSON, for json.c and json_write.c alone.
 *
 * jsmn is a tokenizer: it accepts much that is not JSON, and takes quadratic time on deep nesting. So it only
 * ever sees text that has passed this check. */
#pragma once

#include "base/json.h"

/* Where an array or object that stays closed has its two brackets. */
struct json_brackets {
    uint32_t open, close;
};

struct json_outline {
    struct span root;     /* without the white space around it */
    uint32_t values;      /* outside the closed arrays and objects */
    struct buffer closed; /* of struct json_brackets, in order, counted from the root; to free in any case */
};

bool json_check(struct span text, unsigned levels, unsigned max_depth, struct json_outline *outline,
                struct problem *problem);

/* How many of the first bytes are ASCII that a string holds without an escape. */
size_t json_plain_run(struct span bytes);

/* The size of the valid escape that the bytes begin with, or 0. A surrogate pair is one escape. */
size_t json_unescape(struct span bytes, uint32_t *character);
