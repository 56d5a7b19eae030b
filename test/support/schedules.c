#include "test/support/schedules.h"

#include "test/support/stage.h"

struct reply *put_schedule(const struct daemon *daemon, const char *name, const char *format, ...)
{
    return http(daemon, .method = "PUT", .path = text("/schedules/%s", name),
                .body = quoted(FORMATTED(format)));
}

int64_t ticks_where(struct database *database, const char *name, const char *condition)
{
    return rows_where(database, text("id ~ '^%s~[0-9]{8}T[0-9]{6}Z$' AND %s", name, condition));
}

void await_more_ticks(struct database *database, const char *name, int count)
{
    int64_t wanted = ticks_of(database, name) + count;

    eventually(ticks_of(database, name) >= wanted);
}
