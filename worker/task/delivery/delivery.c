#include "task/delivery/delivery.h"

#include "base/json.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"
#include "task/kind.h"
#include "task/permit.h"

bool delivery_is_wanted(const struct delivery *delivery)
{
    const struct task *task = delivery->task;

    return !delivery->record.withdrawn && (delivery->record.webhook || task->draft.order_id != NULL) &&
           catalog_supplier_for(delivery->event->catalog, task->tenant, task->draft.to) != NULL;
}

struct step delivery_confirm(struct delivery *delivery, char *reference)
{
    record_keep_only_log(&delivery->record);
    return step_succeed(reference);
}

static struct step decide(const struct task *task, const struct task_event *event)
{
    struct delivery delivery = {
        .task = task,
        .event = event,
        .supplier = catalog_supplier(event->catalog, task->draft.to),
    };
    struct step step;

    record_read(&delivery.record, task);
    if (delivery.supplier != NULL)
        delivery.record.webhook = delivery.supplier->contract == CONTRACT_WEBHOOK;

    if (event->type == EVENT_OBSERVED)
        step = round_continue(&delivery);
    else if (event->type == EVENT_RESOLVE)
        step = resolve_delivery(&delivery);
    else
        step = round_begin(&delivery);

    if (step.type != STEP_REFUSE && !step.opens)
        step.progress = record_write(&delivery.record);
    record_free(&delivery.record);
    return step;
}

static struct opening open_send(const char *target, const struct task_event *event)
{
    struct record record = {
        .webhook = catalog_supplier(event->catalog, target)->contract == CONTRACT_WEBHOOK,
        .first_intent = event->latest,
        .rounds = 1,
        .round_sends = 1,
        .round_began = event->now,
        .call_began = event->now,
    };

    return (struct opening){ record_write(&record), !record.webhook };
}

static bool check(const struct catalog *catalog, const struct task *task, struct problem *problem)
{
    const struct draft *draft = &task->draft;
    const struct supplier *supplier = catalog_supplier(catalog, draft->to);

    if (supplier == NULL)
        return true; /* permit_task() has the words for that. */
    if (draft->order_id == NULL && supplier->contract == CONTRACT_ORDER)
        return problem_set(problem, 400, "invalid_task", "field \"order_id\" is required by supplier \"%s\"",
                           supplier->name);
    if (draft->order_id != NULL && !identifier_is_usable(span_of(draft->order_id)))
        return problem_set(
            problem, 400, "invalid_task",
            "field \"order_id\" must not be blank, \".\" or \"..\", or have control characters");
    if (draft->payload.size > 0 && draft->payload.at[0] != '"' && !request_is_json(supplier))
        return problem_set(problem, 400, "invalid_task",
                           "field \"payload\" must be a string, as supplier \"%s\" takes %s", supplier->name,
                           supplier->content_type);
    return true;
}

static bool failed_as(const struct task *task, const char *code)
{
    return task->state == STATE_FAILED && span_is(span_of(task->error_code), code);
}

/* Derived rather than stored, since the store cancels and takes over tasks without asking the rules. */
static const char *outcome_of(const struct task *task, const struct record *record)
{
    if (task->state == STATE_SUCCEEDED)
        return "CONFIRMED";
    if (failed_as(task, "rejected"))
        return "REJECTED";
    if (failed_as(task, "abandoned"))
        return "NOT_DELIVERED";
    if (record->doubts > 0 || (record->call_began != 0 && record->call_type == CALL_SEND))
        return "UNKNOWN";
    return state_is_terminal(task->state) ? "NOT_DELIVERED" : "PENDING";
}

static void describe(struct buffer *out, const struct task *task)
{
    struct record record;
    char key[KEY_DIGITS + 1];

    record_read(&record, task);
    if (task->state != STATE_RUNNING)
        doubt_learn_of_takeover(&record, NULL, 0);
    digest_key(key, task);

    json_add_name(out, "delivery");
    buffer_add_char(out, '{');
    json_put_text(out, "key", key);
    json_put_text(out, "outcome", outcome_of(task, &record));
    if (task->reason != NULL && task->state != STATE_RUNNING)
        json_put_text(out, "reason", task->reason);
    else if (record.reason[0] != '\0')
        json_put_text(out, "reason", record.reason);
    json_put_text(out, "reference", task->state == STATE_SUCCEEDED ? task->result : record.reference);
    record_put_attempts(out, &record);
    buffer_add_char(out, '}');
    record_free(&record);
}

static void bequeath(const struct task *task, struct task *retry)
{
    struct record record;
    char key[KEY_DIGITS + 1];

    /* A supplier that remembers the key would only repeat its refusal. */
    if (failed_as(task, "rejected"))
        return;
    record_read(&record, task);
    doubt_learn_of_takeover(&record, NULL, task->finished_at);
    digest_key(key, task);

    retry->key = string_copy(key);
    retry->progress = record_bequest(&record);
    if (record.doubts > 0 && !record.webhook) {
        retry->state = STATE_UNKNOWN;
        retry->reason = string_copy(record.reason);
    }
    record_free(&record);
}

const struct kind kind_deliver = {
    .name = "deliver",
    .target = TARGET_SUPPLIER,
    .allowed = FIELD_TEXT | FIELD_TO | FIELD_ORDER_ID | FIELD_PAYLOAD,
    .required = FIELD_TO,
    .decide = decide,
    .open = open_send,
    .check = check,
    .describe = describe,
    .bequeath = bequeath,
};
