/* store/row.h - reads a result's row, column by column, in PostgreSQL's binary format. */
#pragma once

#include <libpq-fe.h>

#include "task/task.h"

enum { ROW_MAX_COLUMNS = 48 };

struct row {
    const PGresult *result;
    int number, column;

    bool mapped; /* which member of a task each column is for */
    signed char members[ROW_MAX_COLUMNS];
};

#define ROW_EACH(row, of)                                                                                    \
    for (struct row row = { .result = (of) }; (row).number < PQntuples((row).result);                        \
         (row).number++, (row).column = 0)

/* Whether the next column is NULL. Stays on it. */
bool row_is_null(const struct row *row);

/* Each moves on to the next column. SQL's NULL gives NULL, 0 or false. */
const char *row_text(struct row *row); /* borrowed from the result */
int64_t row_number(struct row *row);   /* smallint, integer or bigint */
bool row_bool(struct row *row);
usec row_moment(struct row *row);
usec row_duration(struct row *row); /* a bigint of microseconds; NULL gives FOREVER */

/* Sets each member of the task that one of the remaining columns is named after. */
void row_update_task(struct row *row, struct task *task);

/* A task to free, made so. NULL if the column `id` is. */
struct task *row_task(struct row *row);
