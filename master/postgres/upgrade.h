/* master/postgres/upgrade.h - moves the private store to a later major version of PostgreSQL.
 *
 * It is dumped into a new cluster, which takes its place in one step. Until then a failure or a kill changes
 * nothing. pg_upgrade would be quicker, but it refuses a user who has no name, as ours often has not. */
#pragma once

#include "master/postgres/postgres.h"

/* Says on standard output what it did. */
bool upgrade_private_store(const struct postgres_setup *setup, struct problem *problem);
