/* master/cli/table.h - aligned columns on standard output. Every cell is made printable. */
#pragma once

#include "base/text.h"

enum { TABLE_MAX_COLUMNS = 10 };

/* Starts out zeroed but for `columns`. */
struct table {
    size_t columns;
    size_t widths[TABLE_MAX_COLUMNS];
    struct buffer cells; /* each ends with a NUL */
    size_t cell_count;
};

/* Cells fill the rows from left to right. NULL is an empty cell. */
void table_add(struct table *table, const char *text);
void table_take(struct table *table, struct buffer *text); /* frees it */
void table_add_count(struct table *table, int64_t count);

/* Makes a table that has these headings, which end with NULL. */
struct table table_headed(const char *const headings[]);

/* Prints and frees the rows so far. Rows that are added later keep at least these widths. */
void table_print(struct table *table);
