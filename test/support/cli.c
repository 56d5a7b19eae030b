#include "test/support/cli.h"

struct daemon *aimed_at(struct daemon *daemon)
{
    setenv("TASK_URL", daemon->url, 1);
    return daemon;
}

const char *output_of(struct outcome outcome, int status)
{
    assert_exit(outcome, status);
    return outcome.out;
}

const char *complaint_of(struct outcome outcome, int status)
{
    assert_exit(outcome, status);
    return outcome.err;
}

const char *squeezed(const char *output)
{
    struct buffer out = { 0 };

    for (; *output != '\0'; output++)
        if (output[0] != ' ' || output[1] != ' ')
            buffer_add_char(&out, *output);
    return keep(buffer_take(&out));
}
