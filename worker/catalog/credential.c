#include "catalog/credential.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

bool looks_like_credential(struct span name)
{
    static const char *const marks[] = {
        "authorization", "authentication", "cookie",  "token",      "secret",     "password",
        "apikey",        "api-key",        "api_key", "access-key", "access_key", "subscription-key"
    };
    char *text = span_copy(name);
    bool marked = name.size >= 4 && strcasecmp(text + name.size - 4, "auth") == 0;

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        marked |= text != NULL && strcasestr(text, marks[i]) != NULL;
    free(text);
    return marked;
}
