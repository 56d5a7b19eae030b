/* settings/headers.h - the settings that become a call's headers: header.NAME, the key's, and the login. */
#pragma once

#include "settings/source.h"

bool headers_read(struct supplier *supplier, const struct section *section, struct problem *problem);

/* Whether the supplier can be given one more header, of this name. */
bool headers_check_name(const struct supplier *supplier, const char *name, struct problem *problem);
