/* api/access.h - who is calling, and for whom they may act. Pure. */
#pragma once

#include "settings/settings.h"

/* A daemon without tenants asks for no token, so it must not answer a web page that merely reaches loopback,
 * by a form or by a name of its own. The headers may be NULL. A problem is a 403 not_allowed. */
bool access_check_site(const struct settings *settings, const char *host, const char *origin,
                       struct problem *problem);

/* Empty if the header, which may be NULL, has none. */
struct span access_bearer_token(const char *authorization);

/* The time taken depends on the length of what was given, and on nothing in the token. */
bool access_is_token(const char *token, struct span given);

/* The tenant that the header proves, or NULL with a 401 unauthorized. */
const struct tenant *access_caller(const struct settings *settings, const char *authorization,
                                   struct problem *problem);

bool access_is_admin(const struct settings *settings, const struct tenant *caller);

/* The tenant whose tasks are meant: the caller, unless an admin names another. That may be one that has left
 * the settings, if `may_be_removed`. NULL with a problem. */
const char *access_subject(const struct settings *settings, const struct tenant *caller, const char *named,
                           bool may_be_removed, struct problem *problem);
