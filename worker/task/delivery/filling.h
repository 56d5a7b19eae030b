/* task/delivery/filling.h - puts an order's names into a supplier's templates. Pure. */
#pragma once

#include "task/step.h"

/* Where the text will stand, and so how a value is escaped to stay one value. */
enum escaping { FOR_URL, FOR_HEADER, FOR_JSON_STRING };

/* A value that the call lacks adds nothing. */
void fill_template(struct buffer *out, const char *template, const struct action *call,
                   enum escaping escaping);

/* The template of the call's URL; NULL if the supplier takes no such call. */
const char *url_template_of(const struct supplier *supplier, enum call_type call);

/* The name of a param that the call needs and these lack; else absent. */
struct span missing_param(const struct supplier *supplier, enum call_type call, const struct params *params);

/* Whether there is a query, and these fill it. One with a gap would get a 404, as if for an absence. */
bool query_can_name(const struct supplier *supplier, const char *order_id, const char *reference);

/* Whether the query's URL or body has this placeholder, which is given with its braces. */
bool query_has(const struct supplier *supplier, const char *placeholder);

/* Whether a byte may stand in a header's value. */
bool fits_header(unsigned char byte);

/* The name of a param that any of the supplier's calls needs and these lack; else absent. */
struct span missing_param_of_any(const struct supplier *supplier, const struct params *params);
