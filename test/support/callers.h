/* support/callers.h - tenants, for stories that have several.
 *
 *     daemon = daemon_start("%s%s", tenant_section("shop", "suppliers = acme"), ...);
 *     get(as_tenant(daemon, "shop"), "/summary"); */
#pragma once

#include "test/support/daemon.h"

/* Its [tenant.NAME] section, with a token and these further settings. */
const char *tenant_section(const char *name, const char *settings);

/* The daemon as that tenant calls it. It is a copy, good for requests only. */
const struct daemon *as_tenant(const struct daemon *daemon, const char *name);
