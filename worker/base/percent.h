/* base/percent.h - percent-encoding, as in URLs. Pure. */
#pragma once

#include "base/text.h"

/* Whether a byte may stand as it is. The others are encoded. */
typedef bool fits_fn(unsigned char byte);

/* The unreserved characters of RFC 3986, which are safe in any part of a URL. */
fits_fn fits_url;

void percent_encode(struct buffer *out, const char *text, fits_fn *fits);

/* Adds the bytes that the text stands for, which may be any. False if a `%` lacks its two digits. */
bool percent_decode(struct buffer *out, struct span text, bool plus_is_space);
