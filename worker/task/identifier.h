/* task/identifier.h - the text that may fill a placeholder: an order id, a param or a reference. Pure. */
#pragma once

#include "base/text.h"

enum { IDENTIFIER_MAX_SIZE = 1024 };

/* Whether it can stand in a URL's path and in a header. */
bool identifier_is_usable(struct span text);
