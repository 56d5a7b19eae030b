/* store/statement.h - a call of one SQL function, with its parameters in PostgreSQL's binary format.
 *
 * Values are added in the order of the parameters. After statement_begin_row() they are the fields of a row
 * instead. The last parameter is then the array of all rows, of a composite type in sql/migrations. */
#pragma once

#include <libpq-fe.h>

#include "base/clock.h"
#include "base/text.h"

enum { STATEMENT_MAX_PARAMETERS = 16 };

/* PostgreSQL counts time from the year 2000. */
#define STORE_EPOCH (946684800 * SECOND)

struct statement {
    const char *sql; /* a literal: its address names the prepared statement */
    int count;
    uint32_t rows, fields; /* `fields` of the last row */
    size_t row_at;
    Oid types[STATEMENT_MAX_PARAMETERS];
    struct buffer values[STATEMENT_MAX_PARAMETERS]; /* without bytes for NULL */
    PGresult *result;
};

void statement_begin_row(struct statement *statement);

/* NULL, an absent span and the moment 0 are SQL's NULL. */
void statement_text(struct statement *statement, const char *text);
void statement_span(struct statement *statement, struct span text);
void statement_moment(struct statement *statement, usec moment);
void statement_bool(struct statement *statement, bool value);
void statement_smallint(struct statement *statement, int value);
void statement_integer(struct statement *statement, int32_t value);
void statement_bigint(struct statement *statement, int64_t value);

/* A bigint of microseconds, or NULL for FOREVER. */
void statement_duration(struct statement *statement, usec duration);

void statement_free(struct statement *statement);
