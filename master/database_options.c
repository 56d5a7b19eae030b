#include "master/database_options.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

/* libpq merges the URL, its variables and the service file only for a connection. This one is refused for
 * its `sslmode` before anything is dialled. */
PQconninfoOption *database_options(const char *db_url)
{
    PGconn *connection = memory_require(PQconnectStartParams((const char *[]){ "dbname", "sslmode", NULL },
                                                             (const char *[]){ db_url, "none", NULL }, true));
    PQconninfoOption *options = memory_require(PQconninfo(connection));

    PQfinish(connection);
    return options;
}

const char *database_option(const PQconninfoOption *options, const char *name, const char *otherwise)
{
    while (options->keyword != NULL && strcmp(options->keyword, name) != 0)
        options++;
    return options->val != NULL && *options->val != '\0' ? options->val : otherwise;
}
