#include "task/delivery/control.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "task/delivery/digest.h"
#include "task/delivery/doubt.h"
#include "task/delivery/filling.h"
#include "task/delivery/learn.h"

bool control_is_owed(const struct delivery *delivery)
{
    return delivery->record.answers.unproven[0] != '\0';
}

bool control_still_fits(const struct delivery *delivery)
{
    char look_up[KEY_DIGITS + 1];

    if (delivery->terms_changed || !doubt_can_query(delivery))
        return false;
    terms_of_query(look_up, delivery->supplier);
    return strcmp(look_up, delivery->record.answers.unproven) == 0;
}

struct control_search control_search_for(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;
    const struct task_event *event = delivery->event;
    usec shown_for = doubt_shown_for(delivery);

    /* To find no control is the weaker test, so a step of the clock may only widen the span. */
    struct control_search search = {
        .since = shown_for > 0 ? MAX(MIN(event->now, event->wall) - shown_for, 0) : 0,
        .before = record->terms_since ? record->terms_since : record->first_intent,
    };

    if (record->answers.control_span != SPAN_BEFORE_DOUBT)
        search.before = event->latest;
    if (record->answers.control_span == SPAN_SETTLED)
        search.before = MAX(search.before - delivery->supplier->settle, 1);
    memcpy(search.confirmed_by, record->terms.url, sizeof search.confirmed_by);
    return search;
}

bool control_accept(struct delivery *delivery, const struct task *control)
{
    struct answers *answers = &delivery->record.answers;

    /* No order can be found by a key that it never bore, though a control from other settings may be. */
    if (query_has(delivery->supplier, "{key}") && !supplier_sends_key(delivery->supplier)) {
        learn_of_proof(delivery, false);
        return false;
    }

    /* A later order cannot vouch for a look-up, but it can expose one that would otherwise be believed. */
    if (control == NULL && !answers->foreign && answers->control_span != SPAN_ALL) {
        answers->control_span++;
        return false;
    }
    if (control != NULL && query_can_name(delivery->supplier, control->draft.order_id, control->result) &&
        missing_param(delivery->supplier, CALL_CONTROL, &control->draft.params).at == NULL)
        return true;
    learn_of_proof(delivery, control == NULL && !answers->foreign);
    return false;
}

void control_aim(struct delivery *delivery, struct action *query, const struct task *control)
{
    struct call_in_flight *call = &delivery->record.call;
    struct record sent;

    record_read(&sent, control);
    digest_key_as(query->key, control, key_format_if(sent.terms.uuid));
    record_free(&sent);

    free(query->order_id);
    free(query->reference);
    params_free(&query->params);
    query->params = params_copy(&control->draft.params);
    query->order_id = string_copy(control->draft.order_id);
    query->reference = string_copy(control->result);

    memcpy(call->control_key, query->key, sizeof call->control_key);
    call->control_order_id = string_copy(query->order_id);
}
