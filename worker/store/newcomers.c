#include "store/newcomers.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int compare_key(const char *id, const char *tenant, const struct task *task)
{
    int order = strcmp(id, task->id);

    return order != 0 ? order : strcmp(tenant, task->tenant);
}

static int compare_newcomers(const void *left, const void *right)
{
    const struct newcomer *one = *(void *const *)left, *other = *(void *const *)right;
    int order = compare_key(one->task->id, one->task->tenant, other->task);

    return order != 0 ? order : (one->arrival > other->arrival) - (one->arrival < other->arrival);
}

/* The fields that few tasks have come last. */
static void encode_newcomer(struct statement *statement, const struct newcomer *newcomer, size_t count)
{
    const struct task *task = newcomer->task;
    const struct ties *ties = &task->draft.ties;
    usec delay = task->draft.delay;

    statement_begin_row(statement);
    statement_text(statement, task->id);
    statement_text(statement, task->tenant);
    statement_text(statement, task->kind);
    statement_text(statement, task->target);
    statement_text(statement, state_name(task->state));
    statement_text(statement, task->source);
    statement_text(statement, task->request_id);
    statement_smallint(statement, task->draft.priority);
    statement_moment(statement, task->draft.run_at);
    /* A microsecond apart, so that one transaction's tasks leave the queue in the order they came. */
    statement_bigint(statement, (usec)newcomer->arrival + (delay > 0 ? delay : 1 - (usec)count));
    statement_text(statement, task->draft.order_id);
    statement_text(statement, task->draft.notify);
    statement_span(statement, task->draft.labels);
    statement_text(statement, relation_name(task->relation));
    statement_text(statement, task->parent);
    statement_text(statement, task->announces);
    statement_text(statement, task->key);
    statement_text(statement, task->progress);
    statement_text(statement, task->reason);
    statement_integer(statement, task->rewinds);
    statement_text(statement, task->traceparent);
    statement_integer(statement, (int32_t)newcomer->arrival);
    statement_text(statement, ties->sequence);
    statement_text(statement, ties->after);
    statement_bool(statement, ties->fill.at != NULL);
    statement_moment(statement, ties->deadline);
    statement_duration(statement, ties->expires && ties->deadline == 0 ? ties->time_allowed : FOREVER);
    statement_text(statement, task->draft.account);
}

static bool have_ties(struct newcomer *const *newcomers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct ties *ties = &newcomers[i]->task->draft.ties;

        if (ties_may_block(ties) || ties->expires)
            return true;
    }
    return false;
}

bool insert_is_plain(const struct insert *insert)
{
    return insert->newcomers[0]->task->state != STATE_RUNNING && insert->parent == NULL && !insert->atomic &&
           !have_ties(insert->newcomers, insert->count);
}

bool inserts_are_in_flow(const struct inserts *inserts)
{
    return have_ties(inserts->newcomers, inserts->count) || inserts->first->parent != NULL ||
           inserts->first->atomic;
}

/* Adds the call with all its parameters but the last two. */
static struct statement *add_call(const struct inserts *inserts, struct query *query)
{
    const struct insert *first = inserts->first;
    struct statement *statement;
    bool queues = false;

    if (first->atomic)
        return query_add(query, "SELECT * FROM taskwell.insert_all($1, $2)");
    if (first->parent != NULL) {
        statement = query_add(query, "SELECT * FROM taskwell.retry($1, $2, $3, $4)");
        statement_moment(statement, first->parent->placed_at);
        statement_bool(statement, first->forced);
    } else if (inserts_are_in_flow(inserts)) {
        statement = query_add(query, "SELECT * FROM taskwell.insert_in_flow(now(), $2, $3, one_batch => $1)");
        statement_bool(statement, first->newcomers[0]->brief);
    } else {
        statement =
            query_add(query, "SELECT id, tenant, head, created_at, placed_at, started_at, next_run_at "
                             "FROM taskwell.insert(now(), $1, $2, $3)");
        for (size_t i = 0; i < inserts->count; i++)
            queues |= inserts->newcomers[i]->task->state != STATE_RUNNING;
        statement_bool(statement, queues);
    }
    return statement;
}

struct statement *inserts_encode(const struct inserts *inserts, struct query *query, usec steady)
{
    struct statement *statement = add_call(inserts, query);

    qsort(inserts->newcomers, inserts->count, sizeof(void *), compare_newcomers);
    statement_moment(statement, steady);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < inserts->count; i++)
        encode_newcomer(statement, inserts->newcomers[i], inserts->count);
    return statement;
}

/* Of newcomers with one key, the first to arrive. */
static size_t first_with_key(const struct inserts *inserts, const char *id, const char *tenant)
{
    size_t low = 0;

    for (size_t high = inserts->count - 1; low < high;) {
        size_t middle = (low + high) / 2;

        if (compare_key(id, tenant, inserts->newcomers[middle]->task) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void refuse(struct newcomer *newcomer, const char *code, const char *detail)
{
    struct problem *problem = newcomer->refusal = memory_resize(newcomer->refusal, 1, sizeof *problem);

    if (strcmp(code, "id_conflict") == 0) {
        task_explain_conflict(newcomer->task, problem);
    } else if (strcmp(code, "not_retryable") == 0) {
        problem_set(problem, 409, "not_retryable", "%s", detail);
    } else if (strcmp(code, "unsafe") == 0) {
        problem_set(problem, 409, "unsafe", "%s", detail);
        problem_hint(problem, "See what that task did. To retry anyway, send {\"force\": true}.");
    } else {
        problem_set(problem, 400, "invalid_task", "%s", detail);
        problem_hint(problem, "Submit that task first, or earlier in the same batch.");
    }
}

void inserts_decode(const struct inserts *inserts, const PGresult *result)
{
    bool may_refuse = inserts_are_in_flow(inserts);

    ROW_EACH (row, result) {
        const char *code = may_refuse ? row_text(&row) : NULL, *detail = may_refuse ? row_text(&row) : NULL;
        size_t arrival = may_refuse ? (size_t)row_number(&row) : 0;
        const char *id = row_text(&row), *tenant = row_text(&row);
        size_t at = first_with_key(inserts, id, tenant);

        if (code == NULL) {
            while (inserts->newcomers[at]->refusal != NULL) /* those rows come first */
                at++;
            inserts->newcomers[at]->presence = PRESENCE_CREATED;
            inserts->newcomers[at]->head = row_moment(&row);
            row_update_task(&row, inserts->newcomers[at]->task);
        }
        for (; code != NULL && at < inserts->count &&
               compare_key(id, tenant, inserts->newcomers[at]->task) == 0;
             at++)
            if (inserts->newcomers[at]->arrival == arrival)
                refuse(inserts->newcomers[at], code, detail);
    }
}

void probes_encode(struct newcomer *const *newcomers, size_t count, struct statement *statement)
{
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < count; i++) {
        const struct task *task = newcomers[i]->task;

        statement_begin_numbered_row(statement);
        statement_text(statement, task->id);
        statement_text(statement, task->tenant);
        statement_text(statement, task->source);
        statement_text(statement, task->parent);
        statement_bool(statement, newcomers[i]->brief);
    }
}

void probe_decode(struct newcomer *const *newcomers, struct row *row)
{
    struct newcomer *newcomer = newcomers[row_number(row)];

    newcomer->presence = row_bool(row) ? PRESENCE_SAME : PRESENCE_CONFLICT;
    newcomer->existing = row_task(row);
}
