/* store/statement.h - a call of one SQL function, with its parameters in PostgreSQL's binary format.
 *
 * Values are added in the order of the parameters, or inside an array as its elements, or inside one of its
 * rows as the fields of a composite type in sql/migrations. */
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
    bool in_array;
    uint32_t elements, fields; /* of the last array, and of its last row */
    size_t row_at;             /* 0 unless it is an array of rows */
    Oid types[STATEMENT_MAX_PARAMETERS];
    struct buffer values[STATEMENT_MAX_PARAMETERS]; /* without bytes for NULL */
    PGresult *result;
};

enum element { ELEMENT_TEXT, ELEMENT_BIGINT, ELEMENT_ROW };

/* The last parameter's array need not be ended. */
void statement_begin_array(struct statement *statement, enum element element);
void statement_end_array(struct statement *statement);

void statement_begin_row(struct statement *statement);

/* Adds the row's place in its array, by which a result names it. */
void statement_begin_numbered_row(struct statement *statement);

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
