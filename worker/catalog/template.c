#include "catalog/template.h"

#include <ctype.h>
#include <string.h>

#define PARAM_PREFIX "param."

static size_t name_size(struct span text)
{
    size_t size = 0;

    while (size < text.size && (isalnum((unsigned char)text.at[size]) || text.at[size] == '_' ||
                                text.at[size] == '-' || text.at[size] == '.'))
        size++;
    return size;
}

struct span template_cut(struct span *rest, struct span *name)
{
    struct span text = *rest;

    for (span_cut(rest, '{'); rest->at != NULL; span_cut(rest, '{')) {
        *name = (struct span){ rest->at, name_size(*rest) };
        if (name->size > 0 && name->size < rest->size && name->at[name->size] == '}') {
            *rest = span_after(*rest, name->size + 1);
            return (struct span){ text.at, (size_t)(name->at - 1 - text.at) };
        }
    }
    *name = (struct span){ 0 };
    return text;
}

struct span placeholder_param(struct span name)
{
    size_t size = strlen(PARAM_PREFIX);

    return name.size > size && memcmp(name.at, PARAM_PREFIX, size) == 0 ? span_after(name, size)
                                                                        : (struct span){ 0 };
}

bool placeholder_name_is_valid(struct span name)
{
    return name.size > 0 && name_size(name) == name.size;
}

bool template_has_key(const char *template)
{
    return template != NULL && strstr(template, "{key}") != NULL;
}
