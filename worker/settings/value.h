/* settings/value.h - turns the text of one setting into its value. */
#pragma once

#include "settings/source.h"

/* `owner` is the struct that the setting's offset is for. On failure it may hold a part of the value. */
bool value_read(const struct setting *setting, const struct assignment *assignment, void *owner,
                struct problem *problem);
void value_free(const struct setting *setting, void *owner);

/* Opens env:NAME or file:PATH, where a relative path starts in `folder`. */
struct secret *value_open_secret(const char *reference, const char *folder, struct problem *problem);
