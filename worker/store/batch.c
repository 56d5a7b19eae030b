#include "store/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/newcomers.h"
#include "store/save.h"

static bool is_save(const struct write *write)
{
    return write->type == WRITE_FINISH || write->type == WRITE_SAVE || write->type == WRITE_RESOLVE;
}

static bool has_newcomers(enum write_type type)
{
    return type == WRITE_INSERT || type == WRITE_PROBE;
}

static void gather_for_routine(struct batch *batch, struct write *write, size_t room)
{
    size_t i = 0;

    while (i < batch->call_count && batch->calls[i].routine != write->routine)
        i++;
    if (i == batch->call_count) {
        batch->calls = memory_resize(batch->calls, ++batch->call_count, sizeof *batch->calls);
        batch->calls[i] = (struct routine_call){ write->routine, .writes = memory_new(room, sizeof(void *)) };
    }
    batch->calls[i].writes[batch->calls[i].count++] = write;
}

static void gather(struct batch *batch, const struct commit_context *context)
{
    struct write *write;
    size_t sizes[WRITE_ROUTINE + 1] = { 0 };

    TAILQ_FOREACH (write, &batch->writes, queue)
        sizes[write->type] += has_newcomers(write->type) ? write->insert.count : 1;
    TAILQ_FOREACH (write, &batch->writes, queue) {
        enum write_type type = write->type;

        write->commit = batch->commit;
        write->rewinds = context->rewinds;
        if (type == WRITE_ROUTINE) {
            gather_for_routine(batch, write, sizes[type]);
            continue;
        }
        if (batch->numbered[type] == NULL)
            batch->numbered[type] = memory_new(sizes[type], sizeof(void *));
        if (!has_newcomers(type))
            batch->numbered[type][batch->counts[type]++] = write;
        for (size_t i = 0; has_newcomers(type) && i < write->insert.count; i++) {
            write->insert.newcomers[i]->presence = PRESENCE_ABSENT;
            write->insert.newcomers[i]->arrival = batch->counts[type];
            write->insert.newcomers[i]->brief = write->insert.count > 1;
            batch->numbered[type][batch->counts[type]++] = write->insert.newcomers[i];
        }
    }
}

/* ---- the row that opens the commit */

/* The task that the write puts in a slot, or NULL. A claim lists its own. */
static const struct task *taken_by(const struct write *write)
{
    const struct task *task = write->type == WRITE_INSERT ? write->insert.newcomers[0]->task : NULL;

    return task != NULL && task->state == STATE_RUNNING ? task : NULL;
}

static void add_taken(struct statement *statement, const struct batch *batch, bool ids)
{
    const struct write *write;

    statement_begin_array(statement, ELEMENT_TEXT);
    TAILQ_FOREACH (write, &batch->writes, queue) {
        const struct task *task = taken_by(write);

        if (task != NULL)
            statement_text(statement, ids ? task->id : task->tenant);
    }
}

static void add_left(struct statement *statement, const struct batch *batch, bool ids)
{
    const struct write *write;

    statement_begin_array(statement, ELEMENT_TEXT);
    TAILQ_FOREACH (write, &batch->writes, queue) {
        if (is_save(write) && write->save.step->type != STEP_ACT)
            statement_text(statement, ids ? write->save.task->id : write->save.task->tenant);
        else if (write->type == WRITE_CANCEL)
            statement_text(statement, ids ? write->cancel.id : write->cancel.tenant);
    }
}

static void add_opening(struct statement *statement, const char *kind, const char *target,
                        const struct opening *opening)
{
    statement_begin_row(statement);
    statement_text(statement, kind);
    statement_text(statement, target);
    statement_bool(statement, opening->doubtful);
    statement_text(statement, opening->progress);
}

/* The inserts of one target come together, so most repeats are left out. */
static void add_inserts_openings(struct statement *statement, const struct batch *batch)
{
    const struct task *last = NULL;
    const struct write *write;

    statement_begin_array(statement, ELEMENT_ROW);
    TAILQ_FOREACH (write, &batch->writes, queue) {
        const struct task *task = taken_by(write);

        if (task == NULL || write->insert.opening.progress == NULL ||
            (last != NULL && last->draft.kind == task->draft.kind && strcmp(last->target, task->target) == 0))
            continue;
        add_opening(statement, task->kind, task->target, &write->insert.opening);
        last = task;
    }
}

static void open_commit(struct batch *batch, const struct commit_context *context)
{
    struct statement *statement =
        query_add(&batch->query, "SELECT * FROM taskwell.open_commit($1, $2, $3, $4, $5, $6, $7, $8)");

    statement_bigint(statement, context->lease);
    statement_bigint(statement, batch->commit);
    statement_integer(statement, context->rewinds);
    add_taken(statement, batch, true);
    add_taken(statement, batch, false);
    add_left(statement, batch, true);
    add_left(statement, batch, false);
    add_inserts_openings(statement, batch);
}

/* ---- inserts and probes */

static struct inserts inserts_of(const struct batch *batch)
{
    const struct write *write = TAILQ_FIRST(&batch->writes);

    while (write->type != WRITE_INSERT)
        write = TAILQ_NEXT(write, queue);
    return (struct inserts){ (struct newcomer **)batch->numbered[WRITE_INSERT], batch->counts[WRITE_INSERT],
                             &write->insert };
}

static void encode_inserts(struct batch *batch, const struct commit_context *context)
{
    struct inserts inserts = inserts_of(batch);

    batch->statements[WRITE_INSERT] = inserts_encode(&inserts, &batch->query, context->steady);
    if (inserts_are_in_flow(&inserts))
        batch->asks_news = query_add(&batch->query, "SELECT * FROM taskwell.news()");
}

static void decode_inserts(struct batch *batch)
{
    struct inserts inserts = inserts_of(batch);

    inserts_decode(&inserts, batch->statements[WRITE_INSERT]->result);
    ROW_EACH (row, batch->asks_news ? batch->asks_news->result : NULL)
        words_add(&batch->news, span_of(row_text(&row)));
}

static void encode_probes(struct batch *batch, struct statement *statement,
                          const struct commit_context *context)
{
    (void)context;
    probes_encode((struct newcomer **)batch->numbered[WRITE_PROBE], batch->counts[WRITE_PROBE], statement);
}

static void decode_probe(struct batch *batch, struct row *row)
{
    probe_decode((struct newcomer **)batch->numbered[WRITE_PROBE], row);
}

/* ---- saves */

static void encode_steps(struct batch *batch, struct statement *statement,
                         const struct commit_context *context, enum write_type type)
{
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < batch->counts[type]; i++)
        save_encode(statement, &((struct write *)batch->numbered[type][i])->save, type != WRITE_RESOLVE,
                    context);
}

static void encode_finishes(struct batch *batch, struct statement *statement,
                            const struct commit_context *context)
{
    encode_steps(batch, statement, context, WRITE_FINISH);
}

static void encode_saves(struct batch *batch, struct statement *statement,
                         const struct commit_context *context)
{
    statement_moment(statement, context->steady);
    encode_steps(batch, statement, context, WRITE_SAVE);
}

static void encode_resolves(struct batch *batch, struct statement *statement,
                            const struct commit_context *context)
{
    statement_moment(statement, context->steady);
    encode_steps(batch, statement, context, WRITE_RESOLVE);
}

static void decode_step(struct batch *batch, struct row *row, enum write_type type)
{
    const char *news = saved_news(row);

    if (news != NULL)
        words_add(&batch->news, span_of(news));
    else
        save_decode(row, &((struct write *)batch->numbered[type][row_number(row)])->save);
}

static void decode_finish(struct batch *batch, struct row *row)
{
    decode_step(batch, row, WRITE_FINISH);
}

static void decode_save(struct batch *batch, struct row *row)
{
    decode_step(batch, row, WRITE_SAVE);
}

static void decode_resolve(struct batch *batch, struct row *row)
{
    decode_step(batch, row, WRITE_RESOLVE);
}

/* ---- cancels */

static void encode_cancels(struct batch *batch, struct statement *statement,
                           const struct commit_context *context)
{
    (void)context;
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < batch->counts[WRITE_CANCEL]; i++) {
        const struct cancel *cancel = &((struct write *)batch->numbered[WRITE_CANCEL][i])->cancel;

        statement_begin_numbered_row(statement);
        statement_text(statement, cancel->id);
        statement_text(statement, cancel->tenant);
    }
}

static void decode_cancel(struct batch *batch, struct row *row)
{
    struct cancel *cancel = &((struct write *)batch->numbered[WRITE_CANCEL][row_number(row)])->cancel;

    cancel->ended = row_bool(row);
    cancel->held = row_bool(row);
    cancel->task = row_task(row);
}

/* ---- claims */

static void encode_claims(struct batch *batch, struct statement *statement,
                          const struct commit_context *context)
{
    statement_bigint(statement, context->lease);
    statement_bigint(statement, batch->commit);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < batch->counts[WRITE_CLAIM]; i++) {
        struct claim *claim = &((struct write *)batch->numbered[WRITE_CLAIM][i])->claim;

        claim->count = 0;
        statement_begin_numbered_row(statement);
        statement_text(statement, claim->level.tenant);
        statement_text(statement, claim->level.kind);
        statement_text(statement, claim->level.target);
        statement_smallint(statement, (int)claim->level.stage);
        statement_smallint(statement, claim->level.priority);
        statement_moment(statement, claim->head);
        statement_integer(statement, (int32_t)claim->wanted);
        statement_bool(statement, claim->newest);
        statement_bool(statement, claim->stray);
        statement_bool(statement, claim->opening.doubtful);
        statement_text(statement, claim->opening.progress);
    }
}

static void decode_claim(struct batch *batch, struct row *row)
{
    struct claim *claim = &((struct write *)batch->numbered[WRITE_CLAIM][row_number(row)])->claim;
    struct claimed *claimed = &claim->tasks[claim->count++];
    usec place = row_moment(row);

    if (!claim->newest && place > claim->head)
        claim->head = place;
    claimed->notify_allowed = row_bool(row);
    claimed->task = row_task(row);
}

/* ---- the transaction */

static const struct {
    const char *sql;
    void (*encode)(struct batch *batch, struct statement *statement, const struct commit_context *context);
    void (*decode)(struct batch *batch, struct row *row);
} transitions[WRITE_TYPES] = {
    [WRITE_FINISH] = { "SELECT * FROM taskwell.finish($1)", encode_finishes, decode_finish },
    [WRITE_SAVE] = { "SELECT * FROM taskwell.save($1, $2)", encode_saves, decode_save },
    [WRITE_RESOLVE] = { "SELECT * FROM taskwell.resolve($1, $2)", encode_resolves, decode_resolve },
    [WRITE_CANCEL] = { "SELECT n, ended, held, (task).* FROM taskwell.cancel($1)", encode_cancels,
                       decode_cancel },
    [WRITE_CLAIM] = { "SELECT * FROM taskwell.claim($1, $2, $3)", encode_claims, decode_claim },
    [WRITE_PROBE] = { "SELECT n, same, (task).* FROM taskwell.compare($1)", encode_probes, decode_probe },
};

static void encode_routines(struct batch *batch, const struct commit_context *context, bool first)
{
    for (size_t i = 0; i < batch->call_count; i++) {
        struct routine_call *call = &batch->calls[i];

        if (call->routine->goes_first == first) {
            call->statement = query_add(&batch->query, call->routine->sql);
            call->routine->encode(call->statement, call->writes, call->count, context);
        }
    }
}

void batch_encode(struct batch *batch, const struct commit_context *context)
{
    gather(batch, context);
    open_commit(batch, context);
    encode_routines(batch, context, true);
    if (batch->counts[WRITE_INSERT] > 0)
        encode_inserts(batch, context);
    for (enum write_type type = WRITE_FINISH; type < WRITE_TYPES; type++) {
        if (batch->counts[type] > 0) {
            batch->statements[type] = query_add(&batch->query, transitions[type].sql);
            transitions[type].encode(batch, batch->statements[type], context);
        }
    }
    encode_routines(batch, context, false);
}

void batch_decode(struct batch *batch)
{
    if (batch->counts[WRITE_INSERT] > 0)
        decode_inserts(batch);
    for (enum write_type type = WRITE_FINISH; type < WRITE_TYPES; type++)
        ROW_EACH (row, batch->counts[type] > 0 ? batch->statements[type]->result : NULL)
            transitions[type].decode(batch, &row);
    for (size_t i = 0; i < batch->call_count; i++)
        batch->calls[i].routine->decode(batch->calls[i].statement->result, batch->calls[i].writes,
                                        batch->calls[i].count);
}

void batch_clear(struct batch *batch)
{
    query_clear(&batch->query);
    for (enum write_type type = 0; type < WRITE_TYPES; type++) {
        free(batch->numbered[type]);
        batch->numbered[type] = NULL;
        batch->counts[type] = 0;
    }
    while (batch->call_count > 0)
        free(batch->calls[--batch->call_count].writes);
    free(batch->calls);
    batch->calls = NULL;
    words_free(&batch->news);
    batch->asks_news = NULL;
    batch->commit = 0;
}
