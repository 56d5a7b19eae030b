#include "store/row.h"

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

/* A record is its count of fields, then each field's type, size and bytes. */
static struct span next_field(const char **record)
{
    int64_t size = number_in((struct span){ *record + 4, 4 });
    struct span field = size < 0 ? span_of(NULL) : (struct span){ *record + 8, (size_t)size };

    *record += 8 + field.size;
    return field;
}

struct task *row_task(struct row *row)
{
    const char *record = row_text(row);

    if (record == NULL)
        return NULL;
    record += 4;

    struct task *task = memory_new(1, sizeof *task);
    task->created_at = moment_in(next_field(&record));
    task->started_at = moment_in(next_field(&record));
    task->finished_at = moment_in(next_field(&record));
    task->due_at = moment_in(next_field(&record));
    task->owner = number_in(next_field(&record));
    task->ticket = number_in(next_field(&record));
    task->fence = (int32_t)number_in(next_field(&record));
    task->starts = (int32_t)number_in(next_field(&record));
    struct span detour = next_field(&record);
    if (detour.at == NULL || !state_parse(detour, &task->state))
        task->state = task->finished_at ? STATE_SUCCEEDED : STATE_RUNNING;
    next_field(&record); /* priority: the draft has it */
    task->doubtful = number_in(next_field(&record));
    task->cancel_requested = number_in(next_field(&record));

    char **texts[] = { &task->id,         &task->tenant,        &task->lane,          &task->request_id,
                       &task->source,     &task->progress,      &task->inherited_key, &task->result,
                       &task->error_code, &task->error_message, &task->reason };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = span_copy(next_field(&record));

    struct problem ignored;
    task_read_draft(task, &ignored);
    return task;
}
