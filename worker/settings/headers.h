/* settings/headers.h - the settings that become a call's headers: header.NAME, the key's, and the login. */
#pragma once

#include "settings/source.h"

bool headers_read(struct supplier *supplier, const struct section *section, struct problem *problem);
