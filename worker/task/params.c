#include "task/params.h"

#include <string.h>

static void swap_with_previous(struct words *words, size_t index)
{
    char *word = words->items[index];

    words->items[index] = words->items[index - 1];
    words->items[index - 1] = word;
}

void params_add(struct params *params, const char *name, const char *value)
{
    words_add(&params->names, span_of(name));
    words_add(&params->values, span_of(value));
    for (size_t i = params->names.count - 1; i > 0 && strcmp(params->names.items[i - 1], name) > 0; i--) {
        swap_with_previous(&params->names, i);
        swap_with_previous(&params->values, i);
    }
}

const char *params_find(const struct params *params, struct span name)
{
    for (size_t i = 0; i < params->names.count; i++)
        if (span_is(name, params->names.items[i]))
            return params->values.items[i];
    return NULL;
}

struct params params_copy(const struct params *params)
{
    struct params copy = { 0 };

    for (size_t i = 0; i < params->names.count; i++)
        params_add(&copy, params->names.items[i], params->values.items[i]);
    return copy;
}

void params_free(struct params *params)
{
    if (params->names.count == 0)
        return;
    words_free(&params->names);
    words_free(&params->values);
}
