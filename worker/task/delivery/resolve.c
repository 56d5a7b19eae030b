/* task/resolve.c - a person decides about a delivery in doubt. What could be wrong takes `force`. */
#include "task/delivery/delivery.h"

/* Why the order may yet take effect, or NULL. */
static const char *risk_of_abandoning(const struct delivery *delivery)
{
    usec settles_at = doubt_settles_at(&delivery->record, delivery->supplier);

    if (delivery->record.acknowledged)
        return "the supplier has acknowledged the order and may still fill it";
    if (settles_at >= FOREVER)
        return "a send may still land: the supplier has no `settle` to say for how long";
    if (delivery->event->now < settles_at)
        return "a send may still land: the supplier's `settle` has not passed since it ended";
    return NULL;
}

static struct step abandon(struct delivery *delivery)
{
    const char *risk = risk_of_abandoning(delivery);

    if (risk != NULL && !delivery->event->resolution.force)
        return step_refuse("unsafe", risk);

    /* For a retry. A send that can no longer land may still have landed. */
    delivery->record.permit = delivery->event->resolution.force ? PERMIT_FORCED : PERMIT_WHILE_KEY_LASTS;
    return step_fail("abandoned", string_copy("a person closed the delivery as not delivered"));
}

static struct step query(struct delivery *delivery)
{
    if (!doubt_can_query(&delivery->record, delivery->supplier, delivery->task))
        return step_refuse("not_possible", "the supplier has no query_url that can find this order");
    return round_grant(delivery);
}

static struct step resend(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    bool force = delivery->event->resolution.force;

    record->withdrawn = false; /* The precheck is asked again. */
    if (delivery->task->cancel_requested)
        return step_refuse("not_possible", "the task was cancelled, so it is not sent again");
    if (!delivery_is_wanted(delivery))
        return step_refuse("not_possible", "the settings no longer let this tenant send to the supplier");
    if (!force && !doubt_key_lasts(record, delivery->supplier, delivery->event->now))
        return step_refuse("unsafe",
                           delivery->supplier->key_retention == 0
                               ? "a resend could order twice: the supplier does not remove duplicates"
                               : "a resend could order twice: the supplier may have forgotten the key");
    record->permit = force ? PERMIT_FORCED : PERMIT_WHILE_KEY_LASTS;
    return round_grant(delivery);
}

struct step resolve_delivery(struct delivery *delivery)
{
    const struct resolution *resolution = &delivery->event->resolution;
    struct record *record = &delivery->record;
    usec now = delivery->event->now;

    /* For a task that was taken over and not yet resumed, only now is sure to be no earlier than the
     * takeover. */
    doubt_learn_of_takeover(record, delivery->supplier, now);
    record_log_resolution(record, resolution, now);

    switch (resolution->action) {
    case RESOLVE_CONFIRM:
        return delivery_confirm(
            delivery, string_copy(resolution->reference ? resolution->reference : record->reference));
    case RESOLVE_ABANDON:
        return abandon(delivery);
    case RESOLVE_QUERY:
        return query(delivery);
    case RESOLVE_RESEND:
        break;
    }
    return resend(delivery);
}
