/* master/secrets_key.h - the key to endpoints' secrets that a daemon with a private store keeps for itself.
 */
#pragma once

#include "catalog/catalog.h"
#include "master/state_dir.h"

/* Adds the key in the state_dir after any that the settings name. Makes it if there is none at all. */
bool secrets_key_provide(const struct state_dir *state_dir, struct catalog *catalog, struct problem *problem);
