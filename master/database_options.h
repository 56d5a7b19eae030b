/* master/database_options.h - where and as whom libpq would connect for a `db_url`. */
#pragma once

#include <libpq-fe.h>

/* Where PostgreSQL's sockets are by default: in distributions' builds, and in its own. */
#define PACKAGED_SOCKETS "/var/run/postgresql"
#define PLAIN_SOCKETS "/tmp"

/* For PQconninfoFree(). */
PQconninfoOption *database_options(const char *db_url);

const char *database_option(const PQconninfoOption *options, const char *name, const char *otherwise);
