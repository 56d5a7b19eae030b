/* task/delivery/terms.h - the settings that a send was made under. Its doubt is judged by them. Pure. */
#pragma once

#include "task/step.h"

struct terms {
    /* Under other ones than these, neither an absence nor a remembered key says anything about the send. */
    bool webhook;
    char url[KEY_DIGITS + 1];     /* a digest; empty if no terms were taken */
    char key_way[KEY_DIGITS + 1]; /* a digest of how the key is sent; empty for the default way */
    bool uuid;                    /* the key's format, which its queries keep */

    /* Of these the safer value counts, then or now. */
    usec key_retention;
    usec settle; /* 0 if it was not set */
};

struct terms terms_of(const struct supplier *supplier);

/* Those of a release that sent the key only as hex, in the usual header. */
struct terms terms_of_format_1(const struct supplier *supplier);

/* Compares only the first four. */
bool terms_differ(const struct terms *kept, const struct supplier *supplier);

/* A digest of how an order is looked up. The supplier has a query_url. */
void terms_of_query(char digits[static KEY_DIGITS + 1], const struct supplier *supplier);
