/* settings/endpoint.h - reads and checks what a caller says of an endpoint. Pure.
 *
 * A problem is a 400 or a 413, and never quotes a secret or a header's value. */
#pragma once

#include "base/json.h"
#include "catalog/catalog.h"

/* Owns its strings. Absent ones are NULL. */
struct endpoint_settings {
    char *definition; /* as in `struct endpoint_row` */
    char *account;
    struct words events;
    char *secret;  /* made, unless it was given */
    char *headers; /* a JSON object */
    usec spacing, disable_after;
};

/* The body of a PUT. Either way the settings are to be freed. */
bool endpoint_settings_read(struct endpoint_settings *settings, const struct catalog *catalog,
                            struct span body, struct problem *problem);
void endpoint_settings_free(struct endpoint_settings *settings);

/* The body of a rotation. The secret is for seal_forget(), and is made unless it was given. */
char *endpoint_rotation_read(struct span body, usec *overlap, struct problem *problem);

/* Any body about an endpoint: an object, to free, with only these members. No body counts as an empty one. */
struct json *endpoint_body_parse(struct span body, const char *const names[], struct problem *problem);
