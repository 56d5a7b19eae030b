#include "task/delivery/doubt.h"

#include <sys/param.h>

#include "task/delivery/filling.h"

bool doubt_binds(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;

    return record->doubts > 0 && (!record->terms.webhook || delivery->terms_changed);
}

usec doubt_settle(const struct delivery *delivery)
{
    return delivery->supplier ? MAX(delivery->supplier->settle, delivery->record.terms.settle) : FOREVER;
}

usec doubt_settles_at(const struct delivery *delivery)
{
    usec settle = doubt_settle(delivery);

    return settle >= FOREVER || delivery->terms_changed ? FOREVER : delivery->record.doubt_ended + settle;
}

usec doubt_shown_for(const struct delivery *delivery)
{
    usec then = delivery->record.terms.key_retention, today = delivery->supplier->key_retention;
    usec shorter = then == 0 || today == 0 ? MAX(then, today) : MIN(then, today);

    return shorter < FOREVER ? shorter : 0;
}

static bool key_lasts_with(const struct delivery *delivery, usec retention)
{
    const struct supplier *supplier = delivery->supplier;
    usec settle = supplier->settle < FOREVER ? doubt_settle(delivery) : delivery->record.terms.settle;

    return retention > 0 &&
           delivery->event->latest + supplier->window + settle <= delivery->record.first_intent + retention;
}

bool doubt_key_lasts(const struct delivery *delivery)
{
    usec retention = MIN(delivery->record.terms.key_retention, delivery->supplier->key_retention);

    return !delivery->terms_changed && key_lasts_with(delivery, retention);
}

bool doubt_key_lasts_only_today(const struct delivery *delivery)
{
    return key_lasts_with(delivery, delivery->supplier->key_retention) && !doubt_key_lasts(delivery);
}

bool doubt_can_query(const struct delivery *delivery)
{
    return delivery->supplier != NULL &&
           query_can_name(delivery->supplier, delivery->task->draft.order_id, delivery->record.reference);
}

bool doubt_key_is_uuid(const struct delivery *delivery, enum call_type call)
{
    bool is_bound = delivery->record.doubts > 0 && !(call == CALL_SEND && delivery->terms_changed);

    return is_bound ? delivery->record.terms.uuid : delivery->supplier->key_format == KEY_AS_UUID;
}

const char *doubt_against_blind_force(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;

    if (!record->restored)
        return NULL;
    if (record->acknowledged)
        return "the supplier has acknowledged the order";
    if (record->got_2xx)
        return "the supplier answered a send with 2xx, so it may have the order";
    if (record->refused_by_callback)
        return "the supplier has told of a refusal, which may have been retried since";
    if (delivery->terms_changed)
        return "the order was sent under other settings than today's";
    if (!doubt_can_query(delivery))
        return NULL;
    if (!record->denied)
        return "the store was restored, and the latest query has not proved that the supplier lacks the "
               "order";
    return record->refused
               ? "the store was restored, and the supplier shows a refusal or a retry of the order"
               : NULL;
}

usec doubt_awaits_callback(const struct delivery *delivery)
{
    usec since = delivery->record.acknowledged_at;

    if (since == 0 || delivery->supplier == NULL)
        return 0;
    return MAX(since + delivery->supplier->callback_within - delivery->event->now, 0);
}

bool doubt_allows_resend(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;

    if (record->consent == CONSENT_FORCED && (!record->blind || doubt_against_blind_force(delivery) == NULL))
        return true;
    if (record->consent == CONSENT_NONE && doubt_awaits_callback(delivery) > 0)
        return false;
    return !record->held && doubt_key_lasts(delivery) &&
           (record->answers.absent || record->consent != CONSENT_NONE || !doubt_can_query(delivery));
}
