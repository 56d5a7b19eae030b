/* task/delivery/quote.h - a supplier's own words, made fit to keep. Pure. */
#pragma once

#include "catalog/supplier.h"

enum { QUOTE_MAX_SIZE = 1024 };

/* Up to QUOTE_MAX_SIZE bytes as storable text, to free. Each of the supplier's secrets that has at least
 * `shortest` bytes is blanked out, even where the supplier has escaped it for JSON or for a URL. */
char *quote_supplier(const struct supplier *supplier, struct span words, size_t shortest);
