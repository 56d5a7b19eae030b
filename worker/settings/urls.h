/* settings/urls.h - what a supplier's URLs and its proxy may be. */
#pragma once

#include "settings/source.h"

/* Also fills in `loopback`, and adds to `secret_url_parts`. */
bool urls_check(struct supplier *supplier, const struct section *section, struct problem *problem);
