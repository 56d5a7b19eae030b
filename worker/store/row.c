#include "store/row.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "store/statement.h"

static int64_t number_in(struct span bytes)
{
    uint64_t number = bytes.size > 0 && (bytes.at[0] & 0x80) ? UINT64_MAX : 0;

    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (unsigned char)bytes.at[i];
    return (int64_t)number;
}

static usec moment_in(struct span bytes)
{
    return bytes.at ? number_in(bytes) + STORE_EPOCH : 0;
}

bool row_is_null(const struct row *row)
{
    return PQgetisnull(row->result, row->number, row->column);
}

static struct span next_column(struct row *row)
{
    struct span bytes = { 0 };

    if (!row_is_null(row))
        bytes = (struct span){ PQgetvalue(row->result, row->number, row->column),
                               (size_t)PQgetlength(row->result, row->number, row->column) };
    row->column++;
    return bytes;
}

const char *row_text(struct row *row)
{
    return next_column(row).at;
}

int64_t row_number(struct row *row)
{
    return number_in(next_column(row));
}

bool row_bool(struct row *row)
{
    return row_number(row) != 0;
}

usec row_moment(struct row *row)
{
    return moment_in(next_column(row));
}

usec row_duration(struct row *row)
{
    struct span bytes = next_column(row);

    return bytes.at ? number_in(bytes) : FOREVER;
}

enum member_type { MEMBER_TEXT, MEMBER_MOMENT, MEMBER_INTEGER, MEMBER_FLAG, MEMBER_STATE, MEMBER_RELATION };

#define COLUMN(column, member, type)                                                                         \
    {                                                                                                        \
        column, offsetof(struct task, member), MEMBER_##type                                                 \
    }
#define NAMESAKE(member, type) COLUMN(#member, member, type)

static const struct member {
    const char *column;
    size_t offset;
    enum member_type type;
} members[] = {
    NAMESAKE(id, TEXT),
    NAMESAKE(tenant, TEXT),
    NAMESAKE(state, STATE),
    NAMESAKE(fence, INTEGER),
    NAMESAKE(runs, INTEGER),
    NAMESAKE(cancel_requested, FLAG),
    NAMESAKE(placed_at, MOMENT),
    NAMESAKE(created_at, MOMENT),
    NAMESAKE(started_at, MOMENT),
    NAMESAKE(finished_at, MOMENT),
    COLUMN("next_run_at", due_at, MOMENT),
    NAMESAKE(kind, TEXT),
    NAMESAKE(target, TEXT),
    NAMESAKE(request_id, TEXT),
    COLUMN("draft", source, TEXT),
    NAMESAKE(parent, TEXT),
    NAMESAKE(relation, RELATION),
    NAMESAKE(announces, TEXT),
    NAMESAKE(key, TEXT),
    NAMESAKE(traceparent, TEXT),
    NAMESAKE(progress, TEXT),
    NAMESAKE(result, TEXT),
    NAMESAKE(error_code, TEXT),
    NAMESAKE(error_message, TEXT),
    NAMESAKE(reason, TEXT),
    NAMESAKE(inputs, TEXT),
    NAMESAKE(waiting_for, TEXT),
    NAMESAKE(deadline, MOMENT),
    NAMESAKE(doubtful, FLAG),
    NAMESAKE(retried, FLAG),
    NAMESAKE(contradicted, FLAG),
    NAMESAKE(rewinds, INTEGER),
    NAMESAKE(rewind_since_end, INTEGER),
};

enum { NO_MEMBER = -1 };

static int column_count(const struct row *row)
{
    return MIN(PQnfields(row->result), ROW_MAX_COLUMNS);
}

static void map_columns(struct row *row)
{
    for (int column = 0; column < column_count(row); column++) {
        size_t member = 0;

        while (member < COUNT_OF(members) &&
               strcmp(members[member].column, PQfname(row->result, column)) != 0)
            member++;
        row->members[column] = (signed char)(member < COUNT_OF(members) ? (int)member : NO_MEMBER);
    }
    row->mapped = true;
}

static void set_member(void *place, enum member_type type, struct span bytes)
{
    switch (type) {
    case MEMBER_TEXT:
        free(*(char **)place);
        *(char **)place = span_copy(bytes);
        break;
    case MEMBER_MOMENT:
        *(usec *)place = moment_in(bytes);
        break;
    case MEMBER_INTEGER:
        *(int32_t *)place = (int32_t)number_in(bytes);
        break;
    case MEMBER_FLAG:
        *(bool *)place = number_in(bytes) != 0;
        break;
    case MEMBER_STATE:
        state_parse(bytes, place);
        break;
    case MEMBER_RELATION:
        *(enum relation *)place = relation_named(bytes);
        break;
    }
}

void row_update_task(struct row *row, struct task *task)
{
    if (!row->mapped)
        map_columns(row);
    for (int count = column_count(row); row->column < count;) {
        int member = (int)row->members[row->column];
        struct span bytes = next_column(row);

        if (member != NO_MEMBER)
            set_member((char *)task + members[member].offset, members[member].type, bytes);
    }
}

struct task *row_task(struct row *row)
{
    struct task *task = memory_new(1, sizeof *task);
    struct problem ignored;

    row_update_task(row, task);
    if (task->id == NULL) {
        task_free(task);
        return NULL;
    }
    task_read_draft(task, &ignored);
    return task;
}
