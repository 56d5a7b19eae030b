#include "task/delivery/resolve.h"

#include <stdlib.h>

#include "task/delivery/doubt.h"
#include "task/delivery/move.h"
#include "task/delivery/park.h"
#include "task/delivery/round.h"

#define LACKS_SUPPLIER "this daemon's settings do not let the tenant use the supplier"

/* Why the order may have taken effect where nobody has looked, or may yet. NULL if neither. */
static const char *risk_of_closing(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;
    usec settles_at = doubt_settles_at(delivery);

    if (!doubt_binds(delivery))
        return NULL;
    if (record->acknowledged)
        return "the supplier has acknowledged the order and may still fill it";
    if (record->got_2xx)
        return "the supplier answered a send with 2xx, so it may have the order";
    if (delivery->supplier == NULL)
        return "a send may still land: " LACKS_SUPPLIER;
    if (delivery->terms_changed)
        return "a send may still land: it was made under other settings than today's";
    if (record->restored && !record->denied && doubt_can_query(delivery))
        return "the store was restored, and no query has shown since that the supplier lacks the order";
    if (settles_at >= FOREVER)
        return "a send may still land: the supplier has no `settle` to say for how long";
    if (delivery->event->now < settles_at)
        return "a send may still land: the supplier's `settle` has not passed since it ended";
    return NULL;
}

/* Why a resend could do harm, or NULL. */
static const char *risk_of_resending(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;

    if (!doubt_binds(delivery))
        return NULL;
    if (record->restored)
        return "the store was restored, so the order may have been sent or cancelled since";
    if (record->held)
        return "a resend could order twice: an earlier task for this order was abandoned by force";
    if (doubt_key_lasts(delivery))
        return NULL;
    if (delivery->terms_changed || doubt_key_lasts_only_today(delivery))
        return "a resend could order twice: the order was sent under other settings than today's";
    if (delivery->supplier->key_retention == 0)
        return "a resend could order twice: the supplier does not remove duplicates";
    return "a resend could order twice: the supplier may have forgotten the key";
}

static struct step confirm(const struct delivery *delivery)
{
    const char *given = delivery->event->resolution.reference;
    struct step step = step_succeed(string_copy(given ? given : delivery->record.reference));

    step.progress = record_write_confirmed(&delivery->record, "");
    return step;
}

static struct step abandon(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const char *risk = risk_of_closing(delivery);
    bool force = delivery->event->resolution.force;

    if (risk != NULL && !force)
        return step_refuse("unsafe", risk);

    /* For a retry. A send that can no longer land may still have landed. */
    record->held |= force && doubt_binds(delivery);
    record->consent = record->held ? CONSENT_NONE : CONSENT_WHILE_KEY_LASTS;
    record->abandoned = true;
    if (record->restored && delivery->task->cancel_requested)
        return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED, .reason = "abandoned" };
    return step_fail("abandoned", string_copy("a person closed the delivery as not delivered"));
}

static struct step reject(const struct delivery *delivery)
{
    const char *risk = risk_of_closing(delivery);

    if (!doubt_binds(delivery))
        return step_refuse("not_possible", "only an order can be rejected; confirm, abandon or resend it");
    if (risk != NULL && !delivery->event->resolution.force)
        return step_refuse("unsafe", risk);
    return step_fail("rejected", string_copy("a person recorded that the supplier refused the order"));
}

static struct step query(struct delivery *delivery)
{
    if (delivery->supplier == NULL)
        return step_refuse("not_possible", LACKS_SUPPLIER);
    if (!doubt_can_query(delivery))
        return step_refuse("not_possible", "the supplier has no query_url that can find this order");
    if (!move_can_fill(delivery, CALL_QUERY))
        return step_refuse("not_possible", "the task lacks a param that the supplier's query now needs");
    return park_with_free_round(delivery);
}

static struct step refuse_blind_force(const char *risk)
{
    char *message =
        string_format("%s; to send it all the same, force needs the number of its latest attempt", risk);
    struct step step = step_refuse("unsafe", message);

    free(message);
    return step;
}

static struct step resend(struct delivery *delivery)
{
    const struct resolution *resolution = &delivery->event->resolution;
    bool force = resolution->force, blind = !resolution->has_attempt || resolution->in_bulk;

    if (delivery->task->cancel_requested)
        return step_refuse("not_possible", "the task was cancelled, so it is not sent again");
    if (task_is_overdue(delivery->task, delivery->event->wall))
        return step_refuse("not_possible", "its deadline has passed, so it is not sent again");
    if (delivery->supplier == NULL)
        return step_refuse("not_possible", LACKS_SUPPLIER);
    if (!move_can_send(delivery))
        return step_refuse("not_possible",
                           "the supplier's contract is now \"order\", which needs an order_id");
    if (!move_can_fill(delivery, CALL_SEND))
        return step_refuse("not_possible",
                           "the task's params or payload do not fit what the supplier now needs");

    const char *risk = risk_of_resending(delivery);
    if (risk != NULL && !force)
        return step_refuse("unsafe", risk);
    if (risk != NULL && blind && (risk = doubt_against_blind_force(delivery)) != NULL)
        return refuse_blind_force(risk);
    delivery->record.blind = force && blind;
    delivery->record.forced_waits = 0;
    delivery->record.withdrawn = false; /* The precheck is asked again. */
    delivery->record.consent = force ? CONSENT_FORCED : CONSENT_WHILE_KEY_LASTS;
    return park_with_free_round(delivery);
}

struct step resolve_delivery(struct delivery *delivery)
{
    const char *stale = attempts_add_resolution(&delivery->record.attempts, delivery->event);

    if (stale != NULL)
        return step_refuse("stale", stale);

    switch (delivery->event->resolution.action) {
    case RESOLVE_CONFIRM:
        return confirm(delivery);
    case RESOLVE_ABANDON:
        return abandon(delivery);
    case RESOLVE_REJECT:
        return reject(delivery);
    case RESOLVE_QUERY:
        return query(delivery);
    case RESOLVE_RESEND:
        break;
    }
    return resend(delivery);
}
