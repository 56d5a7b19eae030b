/* task/delivery/body.h - the bytes that a send carries. Pure. */
#pragma once

#include "catalog/supplier.h"

/* Whether the payload, which is JSON or absent, can be written as the supplier's content_type. */
bool body_fits_type(const struct supplier *supplier, struct span payload);

/* Whether the supplier has no key_in_body, or the payload has just one value there. */
bool body_has_place_for_key(const struct supplier *supplier, struct span payload);

/* The payload with the key in its place; then a flat object as a form, or a string's contents for any type
 * but JSON. It borrows the payload or `scratch`, which is empty. */
struct span body_of(const struct supplier *supplier, struct span payload, const char *key,
                    struct buffer *scratch);

/* Adds a name and a value to a form that is all of `out`. */
void form_add(struct buffer *out, struct span name, struct span value);
