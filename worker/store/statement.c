#include "store/statement.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

/* PostgreSQL infers a type that is not given, and does not check the number of one that is not its own. */
enum type {
    INFERRED = 0,
    BOOLEAN = 16,
    BIGINT = 20,
    SMALLINT = 21,
    INTEGER = 23,
    TEXT = 25,
    TIMESTAMPTZ = 1184,
    COMPOSITE = 16384,
};

struct array_header {
    uint32_t dimensions, has_nulls, element_type, length, lower_bound;
};

struct row_header {
    uint32_t size, fields;
};

struct field_header {
    uint32_t type, size;
};

static struct buffer *add_parameter(struct statement *statement, enum type type)
{
    assert(statement->count < STATEMENT_MAX_PARAMETERS);
    statement->types[statement->count] = type;
    return &statement->values[statement->count++];
}

void statement_begin_array(struct statement *statement, enum element element)
{
    static const enum type types[] = {
        [ELEMENT_TEXT] = TEXT, [ELEMENT_BIGINT] = BIGINT, [ELEMENT_ROW] = COMPOSITE
    };
    struct array_header header = { htobe32(1), 0, htobe32(types[element]), 0, htobe32(1) };

    buffer_add(add_parameter(statement, INFERRED), &header, sizeof header);
    statement->in_array = true;
    statement->elements = 0;
    statement->row_at = 0;
}

void statement_end_array(struct statement *statement)
{
    statement->in_array = false;
}

/* Returns the array, to which the caller adds the element's size and bytes. */
static struct buffer *count_element(struct statement *statement)
{
    struct buffer *array = &statement->values[statement->count - 1];
    uint32_t length = htobe32(++statement->elements);

    memcpy(array->bytes + offsetof(struct array_header, length), &length, sizeof length);
    return array;
}

void statement_begin_row(struct statement *statement)
{
    struct buffer *array = count_element(statement);

    statement->row_at = array->size;
    statement->fields = 0;
    buffer_add(array, &(struct row_header){ 0 }, sizeof(struct row_header));
}

void statement_begin_numbered_row(struct statement *statement)
{
    statement_begin_row(statement);
    statement_integer(statement, (int32_t)statement->elements - 1);
}

static void add_field(struct statement *statement, enum type type, struct span bytes)
{
    struct buffer *array = &statement->values[statement->count - 1];
    struct field_header field = { htobe32(type), htobe32(bytes.at ? (uint32_t)bytes.size : UINT32_MAX) };

    buffer_add(array, &field, sizeof field);
    buffer_add_span(array, bytes);

    struct row_header row = { htobe32((uint32_t)(array->size - statement->row_at - sizeof row.size)),
                              htobe32(++statement->fields) };
    memcpy(array->bytes + statement->row_at, &row, sizeof row);
}

static void add(struct statement *statement, enum type type, struct span bytes)
{
    if (statement->in_array && statement->row_at > 0) {
        add_field(statement, type, bytes);
        return;
    }
    struct buffer *value = statement->in_array ? count_element(statement) : add_parameter(statement, type);
    if (statement->in_array)
        buffer_add(value, &(uint32_t){ htobe32((uint32_t)bytes.size) }, sizeof(uint32_t));
    if (bytes.at != NULL)
        buffer_add_span(value, bytes);
}

static void add_number(struct statement *statement, enum type type, size_t size, int64_t value, bool null)
{
    uint64_t wire = htobe64((uint64_t)value);

    add(statement, type, null ? span_of(NULL) : (struct span){ (char *)&wire + sizeof wire - size, size });
}

void statement_text(struct statement *statement, const char *text)
{
    add(statement, TEXT, span_of(text));
}

void statement_span(struct statement *statement, struct span text)
{
    add(statement, TEXT, text);
}

void statement_moment(struct statement *statement, usec moment)
{
    add_number(statement, TIMESTAMPTZ, 8, moment - STORE_EPOCH, moment == 0);
}

void statement_bool(struct statement *statement, bool value)
{
    add_number(statement, BOOLEAN, 1, value, false);
}

void statement_smallint(struct statement *statement, int value)
{
    add_number(statement, SMALLINT, 2, value, false);
}

void statement_integer(struct statement *statement, int32_t value)
{
    add_number(statement, INTEGER, 4, value, false);
}

void statement_bigint(struct statement *statement, int64_t value)
{
    add_number(statement, BIGINT, 8, value, false);
}

void statement_duration(struct statement *statement, usec duration)
{
    add_number(statement, BIGINT, 8, duration, duration >= FOREVER);
}

void statement_free(struct statement *statement)
{
    for (int i = 0; i < statement->count; i++)
        buffer_free(&statement->values[i]);
    PQclear(statement->result);
}
