#include "store/weighed_claim.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"
#include "store/row.h"
#include "store/statement.h"

/* Slots alone bound the tasks up to this size, so large ones never take their room. */
enum { WEIGHTLESS_SIZE = 64 << 10 };

static void encode(struct statement *statement, struct write *const *writes, size_t count,
                   const struct commit_context *context)
{
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_integer(statement, WEIGHTLESS_SIZE);
    statement_bigint(statement, (int64_t)((struct weighed_claim *)writes[0])->room);
    statement_begin_array(statement, ELEMENT_ROW);
    for (size_t i = 0; i < count; i++) {
        const struct weighed_claim *demand = (struct weighed_claim *)writes[i];
        const struct claim *claim = &demand->claim;

        statement_begin_numbered_row(statement);
        statement_text(statement, claim->level.tenant);
        statement_text(statement, claim->level.kind);
        statement_text(statement, claim->level.target);
        statement_bigint(statement, demand->revision);
        statement_smallint(statement, (int)claim->level.stage);
        statement_smallint(statement, claim->level.priority);
        statement_moment(statement, claim->head);
        statement_integer(statement, (int32_t)claim->wanted);
        statement_bool(statement, claim->newest);
        statement_text(statement, claim->opening.progress);
    }
}

/* To free. Empty if the event has none. */
static char *payload_of_event(const char *source, bool is_filled)
{
    struct problem ignored;
    struct json *root = json_parse(span_of(source), 1, &ignored);
    const struct json *value = json_member(root, "payload");
    char *payload = value == NULL || value->type == JSON_NULL ? string_copy("")
                    : is_filled                               ? json_text(value)
                                                              : span_copy(value->raw);

    free(root);
    return payload;
}

static bool is_of_same_event(const struct task *one, const struct task *other)
{
    return other != NULL && one->announces != NULL && span_is(span_of(other->announces), one->announces) &&
           span_is(span_of(other->tenant), one->tenant);
}

static struct claimed row_claimed(struct row *row, const struct task *previous)
{
    struct claimed claimed = { .weight = (size_t)row_number(row) };

    claimed.notify_allowed = row_bool(row);

    const char *source = row_text(row);
    bool is_filled = row_bool(row);

    claimed.task = row_task(row);
    if (source != NULL)
        task_set_payload(claimed.task, payload_of_event(source, is_filled));
    else if (is_of_same_event(claimed.task, previous) && previous->payload != NULL)
        task_set_payload(claimed.task, string_copy(previous->payload));
    return claimed;
}

/* A level's rows come in the order of their places, and its head stops at the first that is deferred. */
static void decode(const PGresult *result, struct write *const *writes, size_t count)
{
    const struct task *previous = NULL;

    (void)count;
    ROW_EACH (row, result) {
        struct weighed_claim *demand = (struct weighed_claim *)writes[row_number(&row)];
        struct claim *claim = &demand->claim;

        demand->outdated = row_bool(&row);
        demand->has_more |= row_bool(&row);

        bool deferred = row_bool(&row);
        usec place = row_moment(&row);

        if (!claim->newest && !demand->deferred && !demand->outdated)
            claim->head = MAX(claim->head, place);
        demand->deferred |= deferred;
        demand->has_more |= deferred;
        if (!demand->outdated && !deferred) {
            claim->tasks[claim->count] = row_claimed(&row, previous);
            previous = claim->tasks[claim->count++].task;
        }
    }
}

/* For the part of `lease_commit`, any will do that no other routine uses. */
const struct routine claim_events = {
    "SELECT * FROM taskwell.claim_by_weight($1, $2, $3, $4, $5, part => -19)", encode, decode, false
};
const struct routine claim_deliveries = {
    "SELECT * FROM taskwell.claim_by_weight($1, $2, $3, $4, $5, part => -20)", encode, decode, false
};
