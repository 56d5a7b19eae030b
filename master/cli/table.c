#include "master/cli/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/utf8.h"
#include "master/cli/report.h"

enum { GAP = 2 };

/* In columns of a terminal. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    wchar_t character = 0;

    for (int size; (size = mbtowc(&character, text, MB_CUR_MAX)) > 0; text += size)
        width += (size_t)abs(wcwidth(character));
    return width;
}

static void table_add_span(struct table *table, struct span text)
{
    size_t start = table->cells.size;
    size_t *widest = &table->widths[table->cell_count++ % table->columns];

    utf8_add_printable(&table->cells, text);
    buffer_add_char(&table->cells, '\0');

    size_t width = width_of(table->cells.bytes + start);
    if (width > *widest)
        *widest = width;
}

void table_add(struct table *table, const char *text)
{
    table_add_span(table, span_of(text ? text : ""));
}

void table_take(struct table *table, struct buffer *text)
{
    table_add_span(table, buffer_span(text));
    buffer_free(text);
}

void table_add_count(struct table *table, int64_t count)
{
    struct buffer digits = { 0 };

    buffer_add_integer(&digits, count);
    table_take(table, &digits);
}

struct table table_headed(const char *const headings[])
{
    struct table table = { 0 };

    while (headings[table.columns] != NULL)
        table.columns++;
    for (size_t i = 0; i < table.columns; i++)
        table_add(&table, headings[i]);
    return table;
}

void table_print(struct table *table)
{
    const char *cell = table->cells.bytes;
    size_t owed = 0; /* spaces, written only if more text follows on the line */

    report_progress_end();
    for (size_t i = 0; i < table->cell_count; i++, cell += strlen(cell) + 1) {
        size_t column = i % table->columns;

        if (cell[0] != '\0') {
            printf("%*s%s", (int)owed, "", cell);
            owed = 0;
        }
        owed += table->widths[column] - width_of(cell) + GAP;
        if (column + 1 == table->columns) {
            putchar('\n');
            owed = 0;
        }
    }
    buffer_free(&table->cells);
    table->cell_count = 0;
}
