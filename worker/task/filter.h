/* task/filter.h - which tasks a listing or a bulk action is about. Pure. */
#pragma once

#include "task/task.h"

enum { FILTER_USUAL_LIMIT = 50, FILTER_MAX_LIMIT = 1000, FILTER_MAX_LABELS = 32, FILTER_MAX_COUNT = 10000 };

/* Borrows its strings, which are all text that utf8_is_text() takes. NULL and 0 match anything. */
struct filter {
    const char *tenant;
    const char *state, *kind, *order_id, *reason, *after, *parent, *account;
    const char *target, *target_kind; /* both or neither */
    const char *labels;               /* a JSON object of strings, all of which the task must have */
    usec since, finished_since;
    bool needs_person;
    int limit;
    bool counts; /* the matches on all pages are to be counted */

    /* The last task of the page before. Its tenant matters only in a listing of all. */
    usec before_created_at;
    const char *before_id, *before_tenant;
};

/* The API calls a target `to`, `command`, `queue` or `endpoint`, by its kind. Both give NULL for any other.
 */
const char *filter_target_word(const char *kind);
const char *filter_target_kind(const char *word);

/* The filter as the SQL function filter_of() takes it. To free. */
char *filter_write(const struct filter *filter, const struct catalog *catalog);
