#include "task/traceparent.h"

#include <stdbool.h>
#include <string.h>

/* Where each field begins. A dash stands before all but the first. */
enum { VERSION = 0, TRACE_ID = 3, PARENT_ID = 36, FLAGS = 53, END = 55 };

static bool has_four_fields(const char *text)
{
    for (size_t i = 0; i < END; i++) {
        bool is_dash = i + 1 == TRACE_ID || i + 1 == PARENT_ID || i + 1 == FLAGS;

        if (text[i] == '\0' || strchr(is_dash ? "-" : "0123456789abcdef", text[i]) == NULL)
            return false;
    }
    return true;
}

static bool is_zero(const char *field)
{
    return field[strspn(field, "0")] == '-';
}

/* A later version may add fields. A comma would mean that two headers were joined. */
static bool has_valid_end(const char *text)
{
    size_t size = END;

    if (text[END] == '-' && strncmp(text + VERSION, "00", 2) != 0)
        while (text[size] > ' ' && text[size] <= '~' && text[size] != ',')
            size++;
    return text[size] == '\0' && size <= TRACEPARENT_MAX_SIZE;
}

const char *traceparent_checked(const char *text)
{
    bool valid = text != NULL && has_four_fields(text) && strncmp(text + VERSION, "ff", 2) != 0 &&
                 !is_zero(text + TRACE_ID) && !is_zero(text + PARENT_ID) && has_valid_end(text);

    return valid ? text : NULL;
}
