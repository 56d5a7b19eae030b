/* master/account.h - the user that workers and the private PostgreSQL run as. The master itself keeps its
 * privileges, so that a reload can read the settings and the TLS key again. */
#pragma once

#include <sys/types.h>

#include "settings/settings.h"

struct account {
    char *name, *home;
    uid_t uid;
    gid_t gid;
};

/* Without `user` it is the caller's own account. For root it is then the owner of the private store if there
 * is one, else `taskwell` if that exists, else `nobody`. */
bool account_find(const struct server_settings *server, struct account *account, struct problem *problem);
struct account account_copy(const struct account *account);
void account_free(struct account *account);

/* For good. Returns false and sets errno on failure. */
bool account_become(const struct account *account);
