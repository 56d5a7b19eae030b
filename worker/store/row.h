/* store/row.h - reads a result's row, column by column, in PostgreSQL's binary format. */
#pragma once

#include <libpq-fe.h>

#include "task/task.h"

struct row {
    const PGresult *result;
    int number, column;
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
struct task *row_task(struct row *row); /* a column of the type taskwell.task, to free */
