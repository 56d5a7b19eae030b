/* task/delivery/quote.h - a supplier's own words, made fit to keep. Pure. */
#pragma once

#include "catalog/supplier.h"

enum { QUOTE_MAX_SIZE = 1024 };

/* Up to QUOTE_MAX_SIZE bytes as storable text, to free. Each of the supplier's secrets that has at least
 * `shortest` bytes is blanked out, however the supplier has escaped it. A `shortest` above 1 is for names
 * that we use again, and also spares the parts of a secret URL that could be ordinary words. The access token
 * counts as a secret, and may be NULL. */
char *quote_supplier(const struct supplier *supplier, const char *token, struct span words, size_t shortest);
