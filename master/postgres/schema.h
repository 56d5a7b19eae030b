/* master/postgres/schema.h - installs the embedded SQL, and checks that a database has it.
 *
 * Migrations run once each. Functions and views are replaced whenever their digest differs. It all happens in
 * one transaction under one lock, so any number of hosts may try at once, through PgBouncer too. */
#pragma once

#include <stdio.h>

#include "master/account.h"

/* What the operator knows of how the database came to be where it is. */
enum past {
    PAST_UNSAID,
    PAST_NOTHING_LOST,
    PAST_REWOUND,
    PAST_AS_FOUND, /* rewound, if it is not where it was migrated */
};

/* In a child under the account, unless that is NULL. `out` is stdout to have it say what it did, or NULL. */
bool schema_migrate(const struct account *account, const char *db_url, enum past past, FILE *out,
                    struct problem *problem);

/* Changes nothing. */
bool schema_check(const char *db_url, struct problem *problem);
