/* master/config.h - all that a start or a reload reads from disk, checked. */
#pragma once

#include <openssl/types.h>

#include "master/isolation.h"
#include "settings/settings.h"

/* What came after the command's name. */
struct options {
    int flag_count;
    char **flags;               /* for settings_load() */
    bool foreground, ephemeral; /* for start */
    bool nothing_lost, rewound; /* for migrate */
};

struct config {
    struct settings *settings;
    struct account account;
    struct isolation_plan isolation;
    SSL_CTX *tls;
    char *needs_restart;    /* after a reload: the settings that it could not change, or NULL */
    struct problem warning; /* its `code` is NULL if there is none */
};

/* Both return NULL on failure. */
struct config *config_load(const struct options *options, struct problem *problem);

/* What needs a restart is carried over from `running`, and is named if it differs. */
struct config *config_reload(const struct options *options, const struct config *running,
                             struct problem *problem);

void config_free(struct config *config);
