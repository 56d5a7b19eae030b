#include "task/kind.h"

const struct kind *const kinds[] = { &kind_echo, &kind_fail,  &kind_wait,   &kind_deliver, &kind_command,
                                     &kind_job,  &kind_event, &kind_replay, &kind_webhook, NULL };

const struct kind *kind_named(struct span name)
{
    const struct kind *const *kind = kinds;

    while (*kind != NULL && !span_is(name, (*kind)->name))
        kind++;
    return *kind;
}

const char *kind_target(const struct kind *kind, const struct catalog *catalog, size_t index)
{
    switch (kind->target) {
    case TARGET_SUPPLIER:
        return index < catalog->supplier_count ? catalog->suppliers[index].name : NULL;
    case TARGET_COMMAND:
        return index < catalog->command_count ? catalog->commands[index].name : NULL;
    case TARGET_ENDPOINT:
    case TARGET_NONE:
        break;
    }
    return index == 0 ? "" : NULL;
}
