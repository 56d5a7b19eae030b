/* task/filter.h - which tasks a listing asks for. */
#pragma once

#include "task/task.h"

enum { FILTER_USUAL_LIMIT = 50, FILTER_MAX_LIMIT = 1000, FILTER_MAX_LABELS = 32 };

/* Borrows its strings, which are all text that utf8_is_text() takes. NULL and 0 match anything. */
struct filter {
    const char *tenant;
    const char *state, *kind, *to, *order_id, *reason;
    const char *labels; /* a JSON object of strings, all of which the task must have */
    usec since;
    bool needs_person;
    int limit;

    /* The last task of the page before. */
    usec before_created_at;
    const char *before_id;
};
