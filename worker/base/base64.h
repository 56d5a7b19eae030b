/* base/base64.h - base64 with padding, on one line. Pure. */
#pragma once

#include "base/text.h"

void base64_add(struct buffer *out, struct span bytes);
