#include "store/statement.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

struct type {
    Oid scalar, array;
};

static const struct type boolean = { 16, 1000 }, smallint = { 21, 1005 }, integer = { 23, 1007 },
                         bigint = { 20, 1016 }, text_type = { 25, 1009 }, timestamptz = { 1184, 1185 };

struct array_header {
    uint32_t dimensions, has_nulls, element_type, length, lower_bound;
};

void statement_begin_row(struct statement *statement)
{
    if (statement->rows++ == 0)
        statement->scalars = statement->count;
    statement->column = statement->scalars;
}

static void add_element(struct buffer *array, int32_t length, struct type type, struct span bytes)
{
    struct array_header header = { htobe32(1), 0, htobe32(type.scalar), htobe32((uint32_t)length),
                                   htobe32(1) };
    uint32_t size = htobe32(bytes.at ? (uint32_t)bytes.size : UINT32_MAX);

    if (length == 1)
        buffer_add(array, &header, sizeof header);
    else
        memcpy(array->bytes, &header, sizeof header);
    buffer_add(array, &size, sizeof size);
    buffer_add_span(array, bytes);
}

static void add(struct statement *statement, struct type type, struct span bytes)
{
    int column = statement->column++;

    assert(column < STATEMENT_MAX_PARAMETERS);
    statement->count = statement->column > statement->count ? statement->column : statement->count;
    statement->types[column] = statement->rows > 0 ? type.array : type.scalar;
    if (statement->rows > 0)
        add_element(&statement->values[column], statement->rows, type, bytes);
    else if (bytes.at != NULL)
        buffer_add_span(&statement->values[column], bytes);
}

static void add_number(struct statement *statement, struct type type, size_t size, int64_t value, bool null)
{
    uint64_t wire = htobe64((uint64_t)value);

    add(statement, type, null ? span_of(NULL) : (struct span){ (char *)&wire + sizeof wire - size, size });
}

void statement_text(struct statement *statement, const char *text)
{
    add(statement, text_type, span_of(text));
}

void statement_span(struct statement *statement, struct span text)
{
    add(statement, text_type, text);
}

void statement_moment(struct statement *statement, usec moment)
{
    add_number(statement, timestamptz, 8, moment - STORE_EPOCH, moment == 0);
}

void statement_bool(struct statement *statement, bool value)
{
    add_number(statement, boolean, 1, value, false);
}

void statement_smallint(struct statement *statement, int value)
{
    add_number(statement, smallint, 2, value, false);
}

void statement_integer(struct statement *statement, int32_t value)
{
    add_number(statement, integer, 4, value, false);
}

void statement_bigint(struct statement *statement, int64_t value)
{
    add_number(statement, bigint, 8, value, false);
}

void statement_duration(struct statement *statement, usec duration)
{
    add_number(statement, bigint, 8, duration, duration >= FOREVER);
}

void statement_free(struct statement *statement)
{
    for (int i = 0; i < statement->count; i++)
        buffer_free(&statement->values[i]);
    PQclear(statement->result);
}
