/* master/access.h - finds, before any worker does, the files that root can read and the workers cannot. */
#pragma once

#include "master/account.h"
#include "settings/settings.h"

/* Suppliers' certificates and keys, without which no call can be made. */
bool access_check_files(const struct settings *settings, const struct account *account,
                        struct problem *problem);

/* Secrets. The workers inherit their values, so this is a warning: a change would go unnoticed. */
bool access_check_secrets(const struct settings *settings, const struct account *account,
                          struct problem *problem);
