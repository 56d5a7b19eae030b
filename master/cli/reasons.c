#include "master/cli/reasons.h"

#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "base/json.h"

char *reason_meaning(const char *reason)
{
    const struct embedded *file = embedded_files;
    struct problem problem;

    if (reason == NULL)
        return NULL;
    while (strcmp(file->path, "worker/console/reasons.json") != 0)
        file++;

    struct json *meanings = json_parse(file->content, 1, &problem);
    char *meaning = json_text(json_member(meanings, reason));
    free(meanings);
    return meaning;
}
