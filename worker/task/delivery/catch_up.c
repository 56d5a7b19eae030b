#include "task/delivery/catch_up.h"

#include "task/delivery/learn.h"

/* Stands in for the window of a send from format 1 whose supplier this daemon lacks. */
#define UNKNOWN_WINDOW HOUR

static void learn_of_lost_call(struct record *record, usec taken_over, const char *reason)
{
    static const struct observation unseen = { .ending = ENDING_INTERRUPTED, .sent = true };
    static const struct reading reading = { .finding = FINDING_UNCLEAR, .reason = "interrupted" };

    if (record->call.began == 0)
        return;

    /* A worker may go on writing for its window before it learns that it lost the task. */
    if (record->call.type == CALL_SEND) {
        record->tried = true;
        learn_of_request(record, &reading, true,
                         taken_over + (record->call.window ? record->call.window : UNKNOWN_WINDOW));
    }
    record_log_call(record, &(struct call_end){ .seen = &unseen, .reason = reason });
}

void catch_up_on_takeover(struct record *record, usec taken_over)
{
    learn_of_lost_call(record, taken_over, "interrupted");
}

/* Format 1 kept no terms, so its doubt takes today's. Its log vouches for the contract that it stored. */
static void meet_first_terms(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    bool was_webhook = record->terms.webhook;

    if (record->doubts == 0 && !record_is_sending(record)) {
        record->terms.webhook = delivery->supplier->contract == CONTRACT_WEBHOOK;
        return;
    }
    record->terms = terms_of_format_1(delivery->supplier);
    if (was_webhook || record->held || record->attempts.count > 0)
        record->terms.webhook = was_webhook;
    if (record_is_sending(record))
        record->call.window = delivery->supplier->window;
}

static bool have_terms_changed(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;
    const struct supplier *supplier = delivery->supplier;

    if (record->doubts == 0 || record->terms_mixed || supplier == NULL)
        return record->terms_mixed;

    /* A webhook may be repeated wherever its receiver has moved. */
    if (record->terms.webhook && supplier->contract == CONTRACT_WEBHOOK)
        return false;
    return terms_differ(&record->terms, supplier);
}

/* The store may have lost any number of sends, the last of them just now, and a cancel. */
static void catch_up_on_rewind(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct task_event *event = delivery->event;
    bool is_order = !record->terms.webhook || delivery->terms_changed;

    record->rewinds = delivery->task->rewinds;
    record->not_before = record->quiet_until;
    record->consent = CONSENT_NONE;
    record->answers = (struct answers){ 0 };
    record->rounds = record->round_sends = record->crashes = record->paced_since = 0;
    if (!is_order && event_until_scheduled(event, delivery->task) > 0)
        return;

    if (record->doubts == 0 && delivery->supplier != NULL)
        learn_of_terms(delivery);
    if (record->first_intent == 0)
        record->first_intent = delivery->task->created_at;
    record->key_exposed = true;
    learn_of_doubt(record, event->now + (delivery->supplier ? delivery->supplier->window : UNKNOWN_WINDOW));
    if (is_order) {
        record->held = record->restored = true;
        record->denied = record->refused = false;
    }
}

void catch_up(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct task_event *event = delivery->event;
    bool has_past = event->type != EVENT_START && event->type != EVENT_OBSERVED;
    bool overtakes = event->type == EVENT_CALLBACK && delivery->task->state == STATE_RUNNING;

    if (delivery->supplier != NULL && record->terms.url[0] == '\0')
        meet_first_terms(delivery);

    /* Only now is sure to be no earlier than the takeover. */
    if (has_past)
        learn_of_lost_call(record, event->now, overtakes ? "overtaken" : "interrupted");
    delivery->terms_changed = have_terms_changed(delivery);
    if (has_past && record->rewinds != delivery->task->rewinds)
        catch_up_on_rewind(delivery);
}
