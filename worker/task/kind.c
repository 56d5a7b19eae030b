#include "task/kind.h"

#include "base/memory.h"

static const struct kind *const kinds[] = { &kind_echo, &kind_fail, &kind_wait, &kind_deliver,
                                            &kind_command };

const struct kind *kind_named(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_is(name, kinds[i]->name))
            return kinds[i];
    }
    return NULL;
}
