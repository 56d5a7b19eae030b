/* task/delivery/unescape.h - undoes the escapes with which servers echo text. Pure. */
#pragma once

#include "base/text.h"

/* Text in lower case, with a space for each `+`, and where each of its bytes came from. */
struct unescaped {
    struct buffer text;
    size_t *origins; /* an offset in the original for each byte, and one for the end */
};

/* With no escape undone yet. */
struct unescaped unescaped_from(struct span original);
void unescaped_free(struct unescaped *unescaped);

/* Undoes one layer of the escapes of URLs, JSON, string literals and HTML. False if there was none. */
bool unescape_once(struct unescaped *unescaped);
