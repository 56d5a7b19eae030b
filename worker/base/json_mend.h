/* base/json_mend.h - makes JSON of what would be JSON but for bad text in its strings. Pure. */
#pragma once

#include "base/text.h"

/* Adds the text with \u0000 in place of each malformed byte, bare control, lone surrogate and unknown escape.
 * So a string that had one equals no name, and json_text() refuses it. */
void json_mend(struct buffer *out, struct span text);
