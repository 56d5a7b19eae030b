/* settings/rules.h - what must hold between settings, and the defaults that follow from others. */
#pragma once

#include "settings/source.h"

void rules_place_files(struct server_settings *server);

/* Each is for a section whose values have been read. */
bool rules_check_server(const struct settings *settings, const struct section *section,
                        struct problem *problem);
bool rules_check_tenant(const struct settings *settings, const struct tenant *tenant,
                        const struct section *section, struct problem *problem);

/* Also reads the supplier's headers. */
bool rules_complete_supplier(struct supplier *supplier, const struct section *section,
                             struct problem *problem);
