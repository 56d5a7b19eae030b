/* base/json.h - reads strict JSON (RFC 8259, UTF-8, paired surrogates, 64 levels) and writes it. Pure.
 *
 * Every reader accepts NULL for a value and then finds nothing, so that look-ups can be chained. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

enum json_type { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/* One value. Its descendants follow it in memory. */
struct json {
    enum json_type type;
    uint32_t extent;  /* this value and all its descendants */
    struct span raw;  /* its bytes in the source, quotes included */
    struct span name; /* of an object's member: the key as in the source, quotes included */
};

/* Values inside closed arrays and objects are not counted. No text of 1 MiB has too many. */
enum { JSON_MAX_DEPTH = 64, JSON_MAX_VALUES = 1 << 19 };

/* Returns the root, to free(), which borrows `text`. Else NULL, with a 400 invalid_json that gives the place.
 * Arrays and objects `levels` below the root are checked but left closed: they have `raw` and no children.
 * That keeps a large payload from costing more than its bytes. */
struct json *json_parse(struct span text, unsigned levels, struct problem *problem);

/* The same for a text that holds other documents `wrappers` levels down, each of which may be 64 deep. */
struct json *json_parse_wrapped(struct span text, unsigned levels, unsigned wrappers,
                                struct problem *problem);

/* The elements of an array or the members of an object. */
#define JSON_EACH(child, parent)                                                                             \
    for (const struct json *(child) = json_first(parent); (child) != NULL; (child) = json_next(parent, child))
const struct json *json_first(const struct json *parent);
const struct json *json_next(const struct json *parent, const struct json *child);

const struct json *json_member(const struct json *object, const char *name);

/* NULL also for a member that is null. */
const struct json *json_given(const struct json *object, const char *name);

/* Whether the object has no members but these, which end with NULL, and each once. Else a 400 with the code.
 */
bool json_check_members(const struct json *object, const char *const names[], const char *code,
                        struct problem *problem);

/* A member's decoded name, to free. NULL if it holds a NUL. */
char *json_name(const struct json *member);

/* Whether a member's name, once decoded, is this one. */
bool json_is_named(const struct json *member, const char *name);

/* RFC 6901. */
const struct json *json_pointer(const struct json *root, const char *pointer);
bool json_pointer_is_valid(const char *pointer);

/* How many `levels` a parse must open for it. */
unsigned json_pointer_depth(const char *pointer);

/* NULL also if a name on the way is repeated, since another reader might take the other. */
const struct json *json_pointer_alone(const struct json *root, const char *pointer);

/* Adds the decoded contents of a string's `raw` or a member's `name`. They may hold NULs. */
void json_decode(struct buffer *out, struct span quoted);

/* The decoded string, to free. NULL if the value is no string or holds a NUL. */
char *json_text(const struct json *value);
bool json_is_text(const struct json *value, const char *text);

/* False unless the value is a whole number that fits. */
bool json_integer(const struct json *value, int64_t *number);

/* A string that duration_parse() takes, or a number of seconds. */
bool json_duration(const struct json *value, int64_t *duration);

/* Adds a quoted string. Any bytes give valid JSON: malformed ones become U+FFFD. */
void json_add_string(struct buffer *out, struct span text);

/* Adds `"name":`, after a comma unless it opens its object. The name is a literal that needs no escaping. */
void json_add_name(struct buffer *out, const char *name);

/* Adds the brace that opens an object in an array, after a comma unless it is the first. */
void json_open_element(struct buffer *out);

/* Each adds a whole member. NULL text and a zero moment add nothing. */
void json_put_text(struct buffer *out, const char *name, const char *text);
void json_put_integer(struct buffer *out, const char *name, int64_t number);
void json_put_bool(struct buffer *out, const char *name, bool value);
void json_put_moment(struct buffer *out, const char *name, int64_t moment);
