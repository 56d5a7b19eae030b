/* task/delivery/deliver.c - the kind `deliver`, and `webhook`, which is the same to an endpoint. delivery.h
 * lists their parts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "task/delivery/body.h"
#include "task/delivery/callback.h"
#include "task/delivery/catch_up.h"
#include "task/delivery/digest.h"
#include "task/delivery/doubt.h"
#include "task/delivery/filling.h"
#include "task/delivery/move.h"
#include "task/delivery/resolve.h"
#include "task/delivery/round.h"
#include "task/identifier.h"
#include "task/kind.h"

/* Whatever else is learnt, one search must find all that a rewind has left open. */
static void show_as_restored(struct record *record, struct step *step)
{
    const char *cause = step_reason(step) ? step_reason(step) : record->reason;

    snprintf(record->cause, sizeof record->cause, "%s", strcmp(cause, "restored") != 0 ? cause : "");
    step->reason = "restored";
}

static struct step decide_for(const struct supplier *supplier, const struct task *task,
                              const struct task_event *event)
{
    struct delivery delivery = { .task = task, .event = event, .supplier = supplier };
    struct step step;

    record_read(&delivery.record, task);
    if (event->type != EVENT_CALLBACK)
        catch_up(&delivery);

    if (event->type == EVENT_CALLBACK)
        step = callback_decide(&delivery);
    else if (event->type == EVENT_OBSERVED)
        step = round_continue(&delivery);
    else if (event->type == EVENT_RESOLVE)
        step = resolve_delivery(&delivery);
    else
        step = round_begin(&delivery);

    if (delivery.record.restored && (step.type == STEP_ACT || step.type == STEP_PARK))
        show_as_restored(&delivery.record, &step);
    if (step.type != STEP_REFUSE && !step.opens && step.progress == NULL)
        step.progress = record_write(&delivery.record);
    if (delivery.supplier != NULL && digest_key_is_owed(delivery.supplier, task))
        step.key = digest_key_copy(task);
    record_free(&delivery.record);
    return step;
}

static struct step decide(const struct task *task, const struct task_event *event)
{
    return decide_for(event->type == EVENT_RESOLVE
                          ? catalog_supplier_for(event->catalog, task->tenant, task->draft.to)
                          : catalog_supplier(event->catalog, task->draft.to),
                      task, event);
}

static struct opening open_for(const struct supplier *supplier, const struct task_event *event)
{
    struct delivery delivery = { .event = event, .supplier = supplier };
    struct opening opening = { .unrepeatable = supplier->contract == CONTRACT_ORDER };

    if (move_opens_with_send(supplier)) {
        move_open(&delivery);
        opening.progress = record_write(&delivery.record);
        opening.doubtful = opening.unrepeatable;
    }
    return opening;
}

static struct opening open_send(const char *target, const struct task_event *event)
{
    return open_for(catalog_supplier(event->catalog, target), event);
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
    if (!body_fits_type(supplier, draft->payload))
        return problem_set(
            problem, 400, "invalid_task", "field \"payload\" must be a string%s, as supplier \"%s\" takes %s",
            supplier->body_format == BODY_FORM ? " or an object without objects and arrays" : "",
            supplier->name, supplier->content_type);
    if (task->announces == NULL && !body_has_place_for_key(supplier, draft->payload))
        return problem_set(
            problem, 400, "invalid_task",
            "field \"payload\" must have one value at %.200s, where supplier \"%s\" takes the key",
            supplier->key_in_body, supplier->name);
    return true;
}

static bool check_params(const struct catalog *catalog, const struct task *task, struct problem *problem)
{
    const struct supplier *supplier = catalog_supplier(catalog, task->draft.to);
    struct span missing = missing_param_of_any(supplier, &task->draft.params);

    return missing.at == NULL || problem_set(problem, 400, "invalid_task",
                                             "field \"params\" lacks \"%.*s\", which supplier \"%s\" needs",
                                             (int)missing.size, missing.at, supplier->name);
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
    if (failed_as(task, "abandoned") || record->abandoned)
        return "NOT_DELIVERED";
    if (record->doubts > 0 || record_is_sending(record))
        return "UNKNOWN";
    if (state_is_terminal(task->state))
        return "NOT_DELIVERED";
    return record->rewinds != task->rewinds ? "UNKNOWN" : "PENDING";
}

/* As it was sent, unless it never was, or the next send is free to differ. */
static enum key_format shown_key_format(const struct task *task, const struct record *record,
                                        const struct catalog *catalog)
{
    bool was_sent = state_is_terminal(task->state) ? record->attempts.count > 0 || record->doubts > 0
                                                   : record->doubts > 0 || record_is_sending(record);
    const struct supplier *supplier =
        was_sent || catalog == NULL ? NULL : catalog_supplier(catalog, task->draft.to);

    return supplier != NULL ? supplier->key_format : key_format_if(record->terms.uuid);
}

static void describe(struct buffer *out, const struct task *task, const struct catalog *catalog)
{
    struct record record;
    char key[KEY_ROOM];

    record_read(&record, task);
    if (task->state != STATE_RUNNING)
        catch_up_on_takeover(&record, 0);
    digest_key_as(key, task, shown_key_format(task, &record, catalog));

    json_add_name(out, "delivery");
    buffer_add_char(out, '{');
    json_put_text(out, "key", key);
    json_put_text(out, "outcome", outcome_of(task, &record));
    if (task->reason != NULL && task->state != STATE_RUNNING)
        json_put_text(out, "reason", task->reason);
    else if (record.restored)
        json_put_text(out, "reason", "restored");
    else if (record.reason[0] != '\0')
        json_put_text(out, "reason", record.reason);
    if (record.cause[0] != '\0' && !state_is_terminal(task->state) && record.rewinds == task->rewinds)
        json_put_text(out, "cause", record.cause);
    json_put_text(out, "reference", task->state == STATE_SUCCEEDED ? task->result : record.reference);
    if (task->contradicted)
        json_put_bool(out, "contradicted", true);
    if (record.call.began != 0)
        record_log_call(&record, &(struct call_end){ .reason = "" });
    attempts_put_list(out, &record.attempts, "attempts");
    buffer_add_char(out, '}');
    record_free(&record);
}

/* What the earlier use of a key still means. It borrows the reference. */
static struct record heir_of(const struct record *record, bool withdrawn)
{
    struct record heir = { .tried = record->tried || withdrawn };

    heir.not_before = heir.quiet_until = record->quiet_until;

    /* The supplier counts its retention from when it first saw the key, whichever task showed it. */
    heir.key_exposed = record->key_exposed;
    heir.doubt_cleared = record->doubt_cleared;
    heir.first_intent = record->key_exposed ? record->first_intent : 0;
    if (record->doubts == 0)
        return heir;

    /* To close a task does not undo its send. */
    heir.doubts = record->doubts;
    heir.doubt_ended = record->doubt_ended;
    heir.terms = record->terms;
    heir.terms_since = record->terms_since;
    heir.terms_mixed = record->terms_mixed;
    heir.acknowledged = record->acknowledged;
    heir.acknowledged_at = record->acknowledged_at;
    heir.got_2xx = record->got_2xx;
    heir.may_be_two = record->may_be_two;
    heir.reference = record->reference;
    heir.restored = record->restored;
    heir.query_owed = true;
    record_set_reason(&heir, record->restored ? "restored" : record->reason);

    /* Force is never handed down. Format 1 marked a forced abandon with it. */
    heir.held = record->held || record->consent == CONSENT_FORCED;
    heir.consent = heir.held ? CONSENT_NONE : record->consent;
    return heir;
}

static void bequeath(const struct task *task, struct task *retry)
{
    struct record record;
    char key[KEY_DIGITS + 1];

    /* A supplier that remembers the key would only repeat its refusal. */
    if (failed_as(task, "rejected")) {
        digest_next_key(key, task);
        retry->key = task->draft.payload.size == 0 ? string_copy(key) : NULL;
        return;
    }
    digest_key(key, task);
    retry->key = string_copy(key);
    record_read(&record, task);
    catch_up_on_takeover(&record, task->finished_at);

    struct record heir = heir_of(&record, failed_as(task, "withdrawn"));
    if (heir.tried || heir.key_exposed)
        retry->progress = record_write(&heir);
    if (heir.doubts > 0 && (!heir.terms.webhook || heir.terms_mixed)) {
        retry->state = STATE_UNKNOWN;
        retry->reason = string_copy(heir.reason);
    }
    record_free(&record);
}

const struct kind kind_deliver = {
    .name = "deliver",
    .target = TARGET_SUPPLIER,
    .allowed = FIELD_TEXT | FIELD_TO | FIELD_ORDER_ID | FIELD_PARAMS | FIELD_PAYLOAD,
    .required = FIELD_TO,
    .decide = decide,
    .open = open_send,
    .check = check,
    .check_new = check_params,
    .describe = describe,
    .bequeath = bequeath,
};

/* ---- to an endpoint */

/* One that was deleted and made again may be another customer's. */
static struct step decide_webhook(const struct task *task, const struct task_event *event)
{
    const struct endpoint *endpoint = event->endpoint;

    if (endpoint != NULL && !span_is(span_of(endpoint->uid), task->draft.endpoint_uid))
        return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED, .reason = "endpoint_deleted" };
    if (endpoint != NULL && endpoint->state == ENDPOINT_DISABLED)
        return step_fail("disabled", string_format("endpoint \"%s\" is disabled", task->target));
    return decide_for(endpoint ? &endpoint->supplier : NULL, task, event);
}

/* A webhook's terms never bind, so one opening serves all endpoints. */
static struct opening open_webhook(const char *target, const struct task_event *event)
{
    (void)target;
    return open_for(&event->catalog->endpoint_presets, event);
}

static bool check_webhook(const struct catalog *catalog, const struct task *task, struct problem *problem)
{
    (void)catalog;
    if (task->announces != NULL)
        return true;
    problem_set(problem, 400, "invalid_task", "only taskwell makes tasks of the kind \"webhook\"");
    return problem_hint(problem, "Submit an \"event\" for endpoints, or a \"deliver\" for a supplier.");
}

static void describe_webhook(struct buffer *out, const struct task *task, const struct catalog *catalog)
{
    json_put_text(out, "parent", task->parent);
    json_put_text(out, "event", task->announces);
    describe(out, task, catalog);
}

/* An event has one webhook-id at an endpoint, also after a 410. */
static void bequeath_webhook(const struct task *task, struct task *retry)
{
    bequeath(task, retry);
    free(retry->key);
    retry->key = digest_key_copy(task);
}

const struct kind kind_webhook = {
    .name = "webhook",
    .target = TARGET_ENDPOINT,
    .needs_endpoints = true,
    .allowed = FIELD_ENDPOINT | FIELD_ENDPOINT_UID | FIELD_TYPE | FIELD_ACCOUNT,
    .decide = decide_webhook,
    .open = open_webhook,
    .check = check_webhook,
    .describe = describe_webhook,
    .bequeath = bequeath_webhook,
};
