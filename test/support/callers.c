#include "test/support/callers.h"

#include <sys/stat.h>

#include "base/memory.h"

static const char *token_of(const char *name)
{
    return text("token-of-%s-0123456789abcdef", name);
}

/* A file, since a reload does not see a new variable. Commands must be unable to read it. */
const char *tenant_section(const char *name, const char *settings)
{
    const char *file = text("%s.token", name);

    if (!file_exists(scratch(file)))
        cr_assert_eq(chmod(scratch_file(file, token_of(name)), 0600), 0);
    return text("[tenant.%s]\ntoken = file:%s\n%s\n", name, scratch(file), settings);
}

const struct daemon *as_tenant(const struct daemon *daemon, const char *name)
{
    struct daemon *copy = keep(memory_new(1, sizeof *copy));

    *copy = *daemon;
    copy->token = token_of(name);
    return copy;
}
