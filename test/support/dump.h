/* support/dump.h - backups by pg_dump and pg_restore, with the options that the manual gives. */
#pragma once

#include "test/support/database.h"

/* Returns the dump's path. */
const char *dump_take(const struct database *database);

/* Replaces the schema, or makes it, in one transaction. `option` is one more for pg_restore, or NULL. */
void dump_restore(const char *dump, const struct database *database, const char *option);

/* `taskwell migrate`, which must succeed. `option` may be NULL. */
void migrate_with(const struct database *database, const char *option);
