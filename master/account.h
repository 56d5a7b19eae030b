/* master/account.h - the users that workers, the private PostgreSQL and commands run as. The master itself
 * keeps its privileges, so that a reload can read the settings and the TLS key again.
 *
 * Where root has no account for us, we take a spare number: one that no account or group has, from a range
 * that neither Debian nor systemd hands out. */
#pragma once

#include <sys/types.h>

#include "settings/settings.h"

struct account {
    char *name, *home;
    uid_t uid;
    gid_t gid;
    bool listed; /* among the system's accounts; else its name is its number */
};

/* For workers and the private PostgreSQL. Without `user` it is the caller's own account. For root it is then
 * the owner of the private store unless that is `nobody`, else `taskwell`, else a spare number. */
bool account_find(const struct server_settings *server, struct account *account, struct problem *problem);

/* Under root, a command without `user` has the groups of this account: `taskwell-command`, else a spare
 * number that no workers have. */
bool account_for_commands(struct account *account, struct problem *problem);

/* And it has this user id. That follows from the name alone, so the tenant's files stay its own on any host
 * and through any change of settings. */
uid_t account_id_for_tenant(const char *tenant);

bool account_named(const char *name, struct account *account, struct problem *problem);

/* Whether it is `nobody`, whom many programs share. */
bool account_is_shared(uid_t uid);

/* For a program that insists on a user name: `nobody`, but in the account's group, which keeps that user's
 * other processes from looking into it. */
bool account_stand_in(const struct account *account, struct account *stand_in, struct problem *problem);

struct account account_copy(const struct account *account);
void account_free(struct account *account);

/* Both are for good, and return false with errno set on failure. The first leaves the user as it is. */
bool account_join_groups(const struct account *account);
bool account_become(const struct account *account);
