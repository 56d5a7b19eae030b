/* base/embedded.h - the files that the build puts into the program: SQL, the console, the API description. */
#pragma once

#include "base/text.h"

struct embedded {
    const char *path;    /* as in the source tree, such as "sql/functions/claim.sql" */
    struct span content; /* followed by a NUL */
};

/* Sorted by path. The last entry's path is NULL. */
extern const struct embedded embedded_files[];
