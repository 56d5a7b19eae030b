/* master/account.h - the user that workers and the private PostgreSQL run as. The master itself keeps its
 * privileges, so that a reload can read the settings and the TLS key again. */
#pragma once

#include <sys/types.h>

#include "base/problem.h"

struct account {
    char *name, *home;
    uid_t uid;
    gid_t gid;
};

/* NULL means `taskwell` or else `nobody` under root, and the caller's own account otherwise. */
bool account_find(const char *name, struct account *account, struct problem *problem);
struct account account_copy(const struct account *account);
void account_free(struct account *account);

/* For good. Returns false and sets errno on failure. */
bool account_become(const struct account *account);
