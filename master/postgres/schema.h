/* master/postgres/schema.h - installs the embedded SQL, and checks that a database has it.
 *
 * Migrations run once each. Functions and views are replaced whenever their digest differs. It all happens in
 * one transaction under one lock, so any number of hosts may try at once, through PgBouncer too. */
#pragma once

#include "base/problem.h"

/* What the operator knows of how the database came to be where it is. */
enum past { PAST_UNSAID, PAST_NOTHING_LOST, PAST_REWOUND };

bool schema_migrate(const char *db_url, enum past past, bool *changed, struct problem *problem);

/* Changes nothing. */
bool schema_check(const char *db_url, struct problem *problem);
