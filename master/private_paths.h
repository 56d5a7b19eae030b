/* master/private_paths.h - everything in the file system by which a command could reach the store, a secret
 * or the daemon. The paths need not exist. */
#pragma once

#include "master/account.h"

struct private_paths {
    struct words secret;  /* to read one is to have a credential */
    struct words own;     /* to write one is to control the daemon */
    struct words sockets; /* whoever answers there trusts the workers' user */
    struct words folders; /* hold a secret and nothing but private paths, so a sandbox can cover them whole */
};

/* The flags are those that the settings were loaded with. The paths are to be freed in any case. */
bool private_paths_find(struct private_paths *paths, int flag_count, char *const flags[],
                        const struct settings *settings, const struct account *workers,
                        struct problem *problem);
void private_paths_free(struct private_paths *paths);
