/* master/postgres/schema.h - installs the embedded SQL, and checks that a database has it.
 *
 * Migrations run once each. Functions and views are replaced whenever their digest differs. It all happens in
 * one transaction under one lock, so any number of hosts may try at once, through PgBouncer too. */
#pragma once

#include "master/account.h"

/* What the operator knows of how the database came to be where it is. */
enum past {
    PAST_UNSAID,
    PAST_NOTHING_LOST,
    PAST_REWOUND,
    PAST_AS_FOUND, /* rewound, if it is not where it was migrated */
};

bool schema_migrate(const char *db_url, enum past past, bool *changed, struct problem *problem);

/* The same, in a child under the account. */
bool schema_migrate_as(const struct account *account, const char *db_url, enum past past,
                       struct problem *problem);

/* Changes nothing. */
bool schema_check(const char *db_url, struct problem *problem);
