#include "task/delivery/park.h"

#include <string.h>
#include <sys/param.h>

#include "task/delivery/doubt.h"

int64_t park_scheduled_rounds(const struct delivery *delivery)
{
    return 1 + (int64_t)delivery->supplier->retry_schedule.count;
}

usec park_jittered(const struct delivery *delivery, usec wait)
{
    return wait + wait / 5000 * (delivery->event->dice % 1000);
}

static struct step with_reason(struct step step, const struct record *record)
{
    memcpy(step.reason_text, record->reason, REASON_ROOM);
    return step;
}

/* Not kept in the record, so that the cause of the doubt shows again when the old settings are back. */
static bool is_stopped_by_terms(const struct delivery *delivery)
{
    bool is_polled = delivery->record.acknowledged && doubt_can_query(delivery);

    return delivery->terms_changed ||
           (doubt_binds(delivery) && !is_polled && doubt_key_lasts_only_today(delivery));
}

struct step park_for(struct delivery *delivery, usec delay)
{
    struct record *record = &delivery->record;
    struct step step = {
        .type = STEP_PARK,
        .state = doubt_binds(delivery) ? STATE_UNKNOWN : STATE_QUEUED,
        .delay = MAX(delay, record->not_before - delivery->event->now),
        .reason = is_stopped_by_terms(delivery) ? "terms_changed" : NULL,
    };

    record->round_began = record->paced_since = 0;
    record->answers = (struct answers){ 0 };
    return with_reason(step, record);
}

struct step park_within_round(struct delivery *delivery, usec delay)
{
    delivery->record.rounds--;
    return park_for(delivery, delay);
}

struct step park_for_settings(struct delivery *delivery, const char *reason)
{
    usec age = delivery->event->wall - delivery->task->created_at;
    struct step step = park_within_round(delivery, MIN(MAX(age, SECOND), MINUTE));

    step.reason = reason;
    return step;
}

struct step park_for_token(struct delivery *delivery)
{
    usec delay = MAX(park_jittered(delivery, SECOND), delivery->event->seen.retry_after);
    struct step step = park_within_round(delivery, delay);

    step.reason = "token_failed";
    return step;
}

struct step park_for_pace(struct delivery *delivery)
{
    struct answers answers = delivery->record.answers;
    struct step step = park_within_round(delivery, 0);

    delivery->record.answers = answers;
    delivery->record.paced_since = delivery->event->now;
    return step;
}

struct step park_with_free_round(struct delivery *delivery)
{
    struct record *record = &delivery->record;

    if (record->rounds > 0 && record->rounds < park_scheduled_rounds(delivery))
        record->rounds--;
    record->round_sends = record->crashes = 0;
    return park_for(delivery, 0);
}

struct step park_for_person(struct delivery *delivery)
{
    delivery->record.consent = CONSENT_NONE;
    delivery->record.round_sends = 0;

    usec awaited = doubt_awaits_callback(delivery);
    struct step step = park_for(delivery, awaited > 0 ? awaited : FOREVER);
    if (delivery->record.withdrawn)
        step.reason = "withdrawn";
    return step;
}

static struct step give_up(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    bool webhook = delivery->supplier->contract == CONTRACT_WEBHOOK;

    if (record->reason[0] == '\0')
        record_set_reason(record, "interrupted");

    char *message =
        string_format("%s \"%s\" had not %s when its retry_schedule ended: %s",
                      delivery->supplier->is_endpoint ? "endpoint" : "supplier", delivery->supplier->name,
                      webhook ? "confirmed the webhook" : "taken the order", record->reason);
    struct step step = step_fail(webhook ? "gave_up" : "undelivered", message);

    step.reason = NULL; /* The cause says more than the code. */
    return with_reason(step, record);
}

struct step park_after_round(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct numbers *schedule = &delivery->supplier->retry_schedule;

    record->round_sends = 0;
    if (record->rounds < park_scheduled_rounds(delivery))
        return park_for(delivery, park_jittered(delivery, schedule->items[MAX(record->rounds, 1) - 1]));

    /* Force is given once, so a supplier that is busy or down must not use it up. */
    if (record->consent == CONSENT_FORCED && !delivery->task->cancel_requested && !record->withdrawn &&
        record->forced_waits < (int64_t)schedule->count)
        return park_for(delivery, park_jittered(delivery, schedule->items[record->forced_waits++]));
    if (!doubt_binds(delivery))
        return give_up(delivery);

    /* No person is called before the supplier was asked. */
    if (record->query_owed && doubt_can_query(delivery))
        return park_for(delivery, 0);
    return park_for_person(delivery);
}
