/* support/distance.h - a database that is some way off. */
#pragma once

#include "test/support/database.h"

/* From now on the database's `url` leads through a relay that delays each answer, so call it before the
 * daemon starts. */
void database_move_away(struct database *database, usec round_trip);
