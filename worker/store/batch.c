#include "store/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/row.h"

struct numbered_entry {
    struct entry *entry;
    size_t arrival;
    bool brief;
};

/* Results name their row by this number. */
static void begin_numbered_row(struct statement *statement)
{
    statement_begin_row(statement);
    statement_integer(statement, (int32_t)statement->rows - 1);
}

/* ---- inserts */

static int compare_keys(const struct task *one, const struct task *other)
{
    int order = strcmp(one->id, other->id);

    return order != 0 ? order : strcmp(one->tenant, other->tenant);
}

/* Of equal keys, the first real insert comes first. */
static int compare_entries(const void *left, const void *right)
{
    const struct numbered_entry *one = left, *other = right;
    int order = compare_keys(one->entry->task, other->entry->task);

    if (order == 0)
        order = (one->entry->mode == ENTRY_PROBE) - (other->entry->mode == ENTRY_PROBE);
    return order != 0 ? order : (one->arrival > other->arrival) - (one->arrival < other->arrival);
}

/* A microsecond apart, so that one transaction's tasks leave the queue in the order in which they came. */
static usec delay_of(const struct batch *batch, const struct numbered_entry *numbered)
{
    usec delay = numbered->entry->task->draft.delay;

    return (usec)numbered->arrival + (delay > 0 ? delay : 1 - (usec)batch->entry_count);
}

static void gather_entries(struct batch *batch)
{
    struct write *write;
    size_t count = 0;

    TAILQ_FOREACH (write, &batch->writes, queue)
        count += write->type == WRITE_INSERT ? write->insert.count : 0;
    batch->entries = memory_new(count, sizeof *batch->entries);
    TAILQ_FOREACH (write, &batch->writes, queue) {
        for (size_t i = 0; write->type == WRITE_INSERT && i < write->insert.count; i++) {
            size_t arrival = batch->entry_count++;
            batch->entries[arrival] =
                (struct numbered_entry){ &write->insert.entries[i], arrival, write->insert.count > 1 };
        }
    }
    qsort(batch->entries, count, sizeof *batch->entries, compare_entries);
}

static void encode_inserts(struct batch *batch, struct statement *statement)
{
    gather_entries(batch);
    for (size_t i = 0; i < batch->entry_count; i++) {
        const struct numbered_entry *numbered = &batch->entries[i];
        const struct task *task = numbered->entry->task;
        enum entry_mode mode = numbered->entry->mode;
        bool repeated = i > 0 && compare_keys(task, batch->entries[i - 1].entry->task) == 0;

        begin_numbered_row(statement);
        statement_text(statement, task->id);
        statement_text(statement, task->tenant);
        statement_text(statement, task->source);
        statement_bool(statement, mode == ENTRY_PROBE || repeated);
        statement_bool(statement, numbered->brief);
        statement_bool(statement, mode == ENTRY_RUN);
        statement_bool(statement, task->doubtful);
        statement_text(statement, task->lane);
        statement_text(statement, task->request_id);
        statement_smallint(statement, task->draft.priority);
        statement_moment(statement, task->draft.run_at);
        statement_bigint(statement, delay_of(batch, numbered));
        statement_text(statement, task->draft.order_id);
        statement_text(statement, task->draft.notify);
        statement_span(statement, task->draft.labels);
        statement_text(statement, task->inherited_key);
    }
}

static void decode_inserts(struct batch *batch, const PGresult *result, int64_t lease, usec now)
{
    for (size_t i = 0; i < batch->entry_count; i++) {
        struct entry *entry = batch->entries[i].entry;
        struct task *task = entry->task;

        entry->verdict = VERDICT_CREATED;
        task->created_at = now;
        if (entry->mode == ENTRY_RUN) {
            task->state = STATE_RUNNING;
            task->started_at = now;
            task->starts = 1;
            task->owner = lease;
            task->ticket = batch->ticket;
        } else {
            usec delayed = now + delay_of(batch, &batch->entries[i]);
            task->state = STATE_QUEUED;
            task->due_at = task->draft.run_at > delayed ? task->draft.run_at : delayed;
        }
    }
    ROW_EACH (row, result) {
        struct entry *entry = batch->entries[row_number(&row)].entry;
        bool absent = row_is_null(&row), same = row_bool(&row);

        entry->verdict = absent ? VERDICT_ABSENT : same ? VERDICT_SAME : VERDICT_CONFLICT;
        entry->existing = row_task(&row);
    }
}

/* ---- saves */

static const char *reason_after(const struct step *step)
{
    return step->type == STEP_ACT || step->state == STATE_SUCCEEDED ? NULL : step_reason(step);
}

static void encode_save(struct statement *statement, struct save *save)
{
    const struct step *step = save->step;
    enum state state = step_state(step);

    save->saved = false;
    statement_text(statement, save->task->id);
    statement_text(statement, save->task->tenant);
    statement_moment(statement, save->task->created_at);
    statement_integer(statement, save->task->fence);
    statement_text(statement, state == STATE_RUNNING || state == STATE_SUCCEEDED ? NULL : state_name(state));
    statement_bool(statement, step->type == STEP_FINISH);
    statement_bool(statement, step->doubtful);
    statement_duration(statement, step->type == STEP_PARK ? step->delay : FOREVER);
    statement_text(statement, step->progress ? step->progress : save->task->progress);
    statement_text(statement, step->result);
    statement_text(statement, step->error_code);
    statement_text(statement, step->error_message);
    statement_text(statement, reason_after(step));
}

static void replace(char **text, char *replacement)
{
    free(*text);
    *text = replacement;
}

static void decode_save(struct save *save, struct row *row, usec now)
{
    struct task *task = save->task;
    struct step *step = save->step;

    save->saved = true;
    task->cancel_requested = row_bool(row);
    task->due_at = row_moment(row);

    task->fence++;
    task->doubtful = step->doubtful;
    task->state = step_state(step);
    if (task->state == STATE_QUEUED && task->cancel_requested)
        task->state = STATE_CANCELLED;
    task->finished_at = state_is_terminal(task->state) ? now : 0;
    if (step->progress != NULL)
        replace(&task->progress, step->progress);
    replace(&task->result, step->result);
    replace(&task->error_code, string_copy(step->error_code));
    replace(&task->error_message, step->error_message);
    replace(&task->reason, string_copy(reason_after(step)));
    step->progress = step->result = step->error_message = NULL;
}

/* ---- cancels */

static void encode_cancel(struct statement *statement, const struct cancel *cancel)
{
    statement_text(statement, cancel->id);
    statement_text(statement, cancel->tenant);
}

static void decode_cancel(struct cancel *cancel, struct row *row)
{
    cancel->ended = row_bool(row);
    cancel->task = row_task(row);
}

/* ---- claims */

static void encode_claim(struct statement *statement, struct claim *claim)
{
    claim->count = 0;
    claim->exhausted = true;
    statement_text(statement, claim->lane);
    statement_integer(statement, (int32_t)claim->wanted);
    statement_smallint(statement, claim->lowest);
    statement_smallint(statement, claim->head.priority);
    statement_moment(statement, claim->head.due_at > 0 ? claim->head.due_at : 1);
    statement_bool(statement, claim->doubtful);
}

static void decode_claim(struct claim *claim, struct row *row)
{
    claim->head.priority = (int)row_number(row);
    claim->head.due_at = row_moment(row);

    struct task *task = row_task(row);
    if (task != NULL)
        claim->tasks[claim->count++] = task;
    claim->exhausted = task != NULL && claim->count < claim->wanted;
}

/* ---- the transaction */

static const char *const calls[WRITE_TYPES] = {
    [WRITE_INSERT] = "SELECT * FROM taskwell.insert($1, $2, $3, $4)",
    [WRITE_SAVE] = "SELECT * FROM taskwell.save($1)",
    [WRITE_CANCEL] = "SELECT * FROM taskwell.cancel($1)",
    [WRITE_CLAIM] = "SELECT * FROM taskwell.claim($1, $2, $3)",
};

bool batch_takes_tasks(const struct batch *batch)
{
    const struct write *write;

    TAILQ_FOREACH (write, &batch->writes, queue) {
        if (write->type == WRITE_CLAIM ||
            (write->type == WRITE_INSERT && write->insert.entries->mode == ENTRY_RUN))
            return true;
    }
    return false;
}

static void encode_type(struct batch *batch, enum write_type type, int64_t lease)
{
    struct write *write;
    size_t count = 0;

    TAILQ_FOREACH (write, &batch->writes, queue)
        count += write->type == type;
    if (count == 0)
        return;

    struct statement *statement = batch->statements[type] = query_add(&batch->query, calls[type]);
    if (type == WRITE_INSERT || type == WRITE_CLAIM) {
        statement_bigint(statement, lease);
        statement_bigint(statement, batch->ticket);
    }
    if (type == WRITE_INSERT) {
        statement_bool(statement, batch->patient);
        encode_inserts(batch, statement);
        return;
    }
    batch->numbered[type] = memory_new(count, sizeof(struct write *));
    TAILQ_FOREACH (write, &batch->writes, queue) {
        if (write->type != type)
            continue;
        batch->numbered[type][statement->rows] = write;
        begin_numbered_row(statement);
        if (type == WRITE_SAVE)
            encode_save(statement, &write->save);
        else if (type == WRITE_CANCEL)
            encode_cancel(statement, &write->cancel);
        else
            encode_claim(statement, &write->claim);
    }
}

void batch_encode(struct batch *batch, const struct store_setup *setup, int64_t floor)
{
    if (batch->ticket == 0) {
        query_add(&batch->query, "SELECT now()");
    } else {
        struct statement *opening =
            query_add(&batch->query, "SELECT taskwell.open_ticket($1, $2, $3, $4, $5)");
        statement_bigint(opening, setup->lease);
        statement_bigint(opening, batch->ticket);
        statement_bigint(opening, floor);
        statement_text(opening, setup->home);
        statement_duration(opening, setup->server->lease);
    }
    for (enum write_type type = 0; type < WRITE_TYPES; type++)
        encode_type(batch, type, setup->lease);
}

void batch_decode(struct batch *batch, const struct store_setup *setup)
{
    usec now = row_moment(&(struct row){ .result = batch->query.statements[0].result });

    if (batch->statements[WRITE_INSERT] != NULL)
        decode_inserts(batch, batch->statements[WRITE_INSERT]->result, setup->lease, now);
    for (enum write_type type = WRITE_SAVE; type < WRITE_TYPES; type++) {
        if (batch->statements[type] == NULL)
            continue;
        ROW_EACH (row, batch->statements[type]->result) {
            struct write *write = batch->numbered[type][row_number(&row)];
            if (type == WRITE_SAVE)
                decode_save(&write->save, &row, now);
            else if (type == WRITE_CANCEL)
                decode_cancel(&write->cancel, &row);
            else
                decode_claim(&write->claim, &row);
        }
    }
}

void batch_clear(struct batch *batch)
{
    query_clear(&batch->query);
    for (enum write_type type = 0; type < WRITE_TYPES; type++) {
        free(batch->numbered[type]);
        batch->numbered[type] = NULL;
        batch->statements[type] = NULL;
    }
    free(batch->entries);
    batch->entries = NULL;
    batch->entry_count = 0;
    batch->ticket = 0;
}
