#include "task/delivery/learn.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "task/delivery/doubt.h"
#include "task/delivery/filling.h"
#include "task/delivery/quote.h"

/* ---- sends */

void learn_of_terms(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    usec latest = delivery->event->latest;

    record->terms = terms_of(delivery->supplier);
    record->terms_since = latest != record->first_intent ? latest : 0;
}

static void drop_terms(struct record *record)
{
    record->terms = (struct terms){ .webhook = record->terms.webhook, .uuid = record->terms.uuid };
    record->terms_since = 0;
}

void learn_of_intent(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct supplier *supplier = delivery->supplier;

    if (record->first_intent == 0)
        record->first_intent = delivery->event->latest;
    if (record->doubts == 0)
        learn_of_terms(delivery);
    else if (supplier->settle < FOREVER)
        record->terms.settle = doubt_settle(delivery);
    record->call.window = supplier->window;
    record->call.strays = delivery->terms_changed;
    record->denied = record->refused = false;
}

void learn_of_doubt(struct record *record, usec ended)
{
    record->doubts++;
    record->doubt_ended = MAX(ended, record->doubt_ended);
    record->query_owed = true;
}

void learn_of_request(struct record *record, const struct reading *reading, bool sent, usec ended)
{
    record->key_exposed |= sent;
    if (reading->finding == FINDING_NO_EFFECT)
        return;
    record->may_be_two |= record->consent == CONSENT_FORCED && record->doubts > 0;
    record->consent = CONSENT_NONE;
    record->terms_mixed |= record->call.strays;
    if (reading->finding == FINDING_UNCLEAR || reading->finding == FINDING_IN_PROGRESS) {
        learn_of_doubt(record, ended);
        record_set_reason(record, reading->reason);
    }
}

static enum conclusion learn_from_send(struct delivery *delivery, const struct reading *reading)
{
    struct record *record = &delivery->record;
    const struct observation *seen = &delivery->event->seen;

    /* The worker of an interrupted send may go on writing for a window. */
    usec ended = delivery->event->now + (seen->ending == ENDING_INTERRUPTED ? delivery->supplier->window : 0);

    record->tried |= seen->ending != ENDING_WITHHELD;
    record->got_2xx |=
        status_is_success(seen->status) || numbers_have(&delivery->supplier->confirm_statuses, seen->status);
    learn_of_request(record, reading, seen->sent, ended);
    if (reading->finding == FINDING_UNCLEAR || reading->finding == FINDING_IN_PROGRESS)
        return CONCLUDED_NOTHING;

    /* What became of this request says nothing about an earlier one. */
    if (doubt_binds(delivery)) {
        record->doubts += seen->sent;
        return CONCLUDED_NOTHING;
    }
    if (record->doubts == 0)
        drop_terms(record);
    record_set_reason(record, reading->reason);
    return reading->finding == FINDING_REJECTED ? CONCLUDED_REJECTED : CONCLUDED_NOTHING;
}

/* ---- queries */

/* Whether a send that the store has lost could still land after this query. If so, notes when to ask again.
 */
static bool came_too_soon_after_rewind(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    usec settles_at = doubt_settles_at(delivery);
    bool too_soon = record->restored && settles_at < FOREVER && record->call.began < settles_at;

    if (record->restored)
        record->answers.next_query = too_soon ? settles_at : FOREVER;
    return too_soon;
}

static void learn_of_absence(struct delivery *delivery, const struct reading *reading)
{
    struct record *record = &delivery->record;
    struct answers *answers = &record->answers;
    usec shown_for = doubt_shown_for(delivery);

    answers->next_query = FOREVER;
    if (record->acknowledged || delivery->terms_changed)
        return;
    if (!record->restored && shown_for > 0 && delivery->event->latest >= record->first_intent + shown_for) {
        record_set_reason(record, "key_expired");
        return;
    }
    answers->absent = true;
    if (record->got_2xx)
        return;
    record_set_reason(record, "absent");
    if (came_too_soon_after_rewind(delivery))
        return;
    if (!record->held)
        answers->next_query = doubt_settles_at(delivery);

    /* A proof is worth its calls where it would end the doubt, hand it to a person, or let force go. */
    if (record->held ? !doubt_allows_resend(delivery) : record->call.began >= answers->next_query) {
        terms_of_query(answers->unproven, delivery->supplier);
        answers->foreign = reading->foreign;
        answers->control_span = SPAN_BEFORE_DOUBT;
        answers->retry_owed = record->restored && query_has(delivery->supplier, "{key}");
    }
}

void learn_of_proof(struct delivery *delivery, bool proved)
{
    struct record *record = &delivery->record;

    record->answers.unproven[0] = '\0';
    record->answers.foreign = record->answers.retry_owed = false;
    record->answers.next_query = FOREVER;
    if (!proved) {
        record_set_reason(record, "query_unproven");
    } else if (record->held) {
        record->denied = true;
    } else {
        record->doubts = record->doubt_ended = 0;
        record->doubt_cleared = true;
        record->query_owed = record->may_be_two = false;
        drop_terms(record);
    }
}

static enum conclusion learn_of_refusal(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    bool trusted = !record->restored && !delivery->terms_changed && !record->may_be_two;

    /* With two requests out, the supplier may have refused one and have yet to see the other. */
    record->answers.next_query = record->may_be_two ? FOREVER : doubt_settles_at(delivery);
    if (trusted && (record->doubts == 1 || record->call.began >= record->answers.next_query))
        return CONCLUDED_REJECTED;
    record->denied = record->refused = record->restored && !came_too_soon_after_rewind(delivery);
    record_set_reason(record, "rejected");
    return CONCLUDED_NOTHING;
}

/* A refusal may leave no trace, but the retry that followed it does. */
static void learn_of_retry(struct delivery *delivery, const struct reading *reading)
{
    struct record *record = &delivery->record;

    if (reading->finding == FINDING_ABSENT) {
        record->answers.retry_owed = false;
    } else if (reading->finding == FINDING_SHOWN) {
        learn_of_proof(delivery, true);
        record->refused = true;
        record_set_reason(record, reading->reason);
    } else if (!ending_is_ours(delivery->event->seen.ending)) {
        learn_of_proof(delivery, false);
    }
}

static enum conclusion learn_from_query(struct delivery *delivery, const struct reading *reading)
{
    struct record *record = &delivery->record;

    record->query_owed &= ending_is_ours(delivery->event->seen.ending);
    record->answers.absent = record->denied = record->refused = false;
    if (record->restored && reading->finding == FINDING_UNCLEAR && !record->acknowledged && !record->got_2xx)
        record_set_reason(record, reading->reason); /* An earlier "absent" no longer counts. */
    if (reading->finding == FINDING_ABSENT)
        learn_of_absence(delivery, reading);
    return reading->finding == FINDING_REJECTED ? learn_of_refusal(delivery) : CONCLUDED_NOTHING;
}

/* ---- any call */

static void learn_from_precheck(struct record *record, const struct reading *reading)
{
    record->answers.prechecked = reading->finding == FINDING_WANTED;
    record->withdrawn = reading->finding == FINDING_WITHDRAWN;
    if (!record->answers.prechecked && !record->withdrawn && record->doubts == 0)
        record_set_reason(record, "precheck_wait");
}

static void acknowledge(struct record *record, usec now)
{
    /* Only a send starts the wait for a callback again, or queries could prolong it for ever. */
    if (!record->acknowledged || record_is_sending(record))
        record->acknowledged_at = now;

    /* Whoever consented to a send did not know this. A send's own reply uses the consent up instead. */
    if (!record->acknowledged && !record_is_sending(record))
        record->consent = CONSENT_NONE;
    record->acknowledged = true;
    record_set_reason(record, "accepted");
}

static enum conclusion conclude(struct delivery *delivery, const struct reading *reading)
{
    struct record *record = &delivery->record;

    if (reading->finding == FINDING_CONFIRMED)
        return CONCLUDED_CONFIRMED;
    if (reading->finding == FINDING_IN_PROGRESS)
        acknowledge(record, delivery->event->now);
    if (record->call.type == CALL_SEND)
        return learn_from_send(delivery, reading);

    record->answers.heard_at = delivery->event->now;
    if (record->call.for_retry)
        learn_of_retry(delivery, reading);
    else if (record->call.type == CALL_QUERY)
        return learn_from_query(delivery, reading);
    else if (record->call.type == CALL_PRECHECK)
        learn_from_precheck(record, reading);
    else if (!ending_is_ours(delivery->event->seen.ending))
        learn_of_proof(delivery, reading->finding == FINDING_SHOWN);
    return CONCLUDED_NOTHING;
}

static void log_call(struct delivery *delivery, const struct reading *reading)
{
    const struct observation *seen = &delivery->event->seen;
    struct call_end end = { .seen = seen, .reason = reading->reason, .ended = delivery->event->now };

    if ((reading->reason[0] != '\0' || delivery->supplier->is_endpoint) &&
        delivery->record.call.type != CALL_CONTROL && !reading->of_another) {
        if (seen->output.size > 0)
            end.response = quote_supplier(delivery->supplier, seen->token, seen->output, 1);
        if (seen->location != NULL)
            end.location = quote_supplier(delivery->supplier, seen->token, span_of(seen->location), 1);
    }
    record_log_call(&delivery->record, &end);
    free(end.response);
    free(end.location);
}

static void take_reference(struct record *record, struct reading *reading)
{
    if (reading->reference != NULL) {
        free(record->reference);
        record->reference = reading->reference;
        reading->reference = NULL;
    }
}

enum conclusion learn_from_call(struct delivery *delivery, struct reading *reading)
{
    struct record *record = &delivery->record;

    /* A refused resend may have a reference of its own, by which nobody could find the first order. */
    if (reading->finding == FINDING_REJECTED &&
        (record_is_sending(record) ? doubt_binds(delivery) : record->may_be_two)) {
        free(reading->reference);
        reading->reference = NULL;
    }
    take_reference(record, reading);

    bool was_acknowledged = record->acknowledged;
    enum conclusion conclusion = conclude(delivery, reading);
    if (conclusion != CONCLUDED_NOTHING) /* A forced send may have borne another key than the doubt's. */
        record->terms.uuid = record->call.uuid;
    log_call(delivery, reading);
    if (record->acknowledged && !was_acknowledged) /* So a decision from before it is stale. */
        record->attempts.last_move = record->attempts.count;
    return conclusion;
}

/* ---- callbacks */

static void log_callback(struct delivery *delivery, const struct reading *reading)
{
    struct attempts *attempts = &delivery->record.attempts;
    struct buffer *log = attempts_begin(attempts, "callback", delivery->event->wall);

    if (reading->reason[0] != '\0') {
        char *words = quote_supplier(delivery->supplier, NULL, delivery->event->seen.output, 1);

        json_put_text(log, "reason", reading->reason);
        json_put_text(log, "response", words);
        free(words);
    }
    buffer_add_char(log, '}');
    if (reading->finding == FINDING_IN_PROGRESS) /* So a decision from before it is stale. */
        attempts->last_move = attempts->count;
}

enum conclusion learn_of_callback(struct delivery *delivery, struct reading *reading)
{
    struct record *record = &delivery->record;

    /* Of two requests it may tell of the first, however late it comes. So `settle` does not help here. */
    bool is_about_latest = record->doubts + record->doubt_cleared <= 1;

    if (is_about_latest || reading->finding == FINDING_CONFIRMED ||
        (reading->finding == FINDING_IN_PROGRESS && record->reference == NULL))
        take_reference(record, reading);
    log_callback(delivery, reading);
    if (reading->finding == FINDING_CONFIRMED)
        return CONCLUDED_CONFIRMED;
    if (reading->finding == FINDING_IN_PROGRESS) {
        if (record->doubts == 0) { /* The supplier has what we took for not sent. */
            record->first_intent = record->first_intent ? record->first_intent : delivery->event->latest;
            record->key_exposed = true;
            learn_of_terms(delivery);
            learn_of_doubt(record, delivery->event->now);
        }
        acknowledge(record, delivery->event->now);
        return CONCLUDED_NOTHING;
    }
    if (is_about_latest && !record->restored && !delivery->terms_changed)
        return CONCLUDED_REJECTED;
    record->refused_by_callback = true;
    record_set_reason(record, "rejected");
    return CONCLUDED_NOTHING;
}
