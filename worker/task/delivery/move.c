#include "task/delivery/move.h"

#include <sys/param.h>

#include "task/delivery/body.h"
#include "task/delivery/control.h"
#include "task/delivery/digest.h"
#include "task/delivery/doubt.h"
#include "task/delivery/filling.h"
#include "task/delivery/learn.h"
#include "task/delivery/park.h"

#define LEAST_ROOM_TO_ASK (20 * MILLISECOND)

static usec round_ends(const struct delivery *delivery)
{
    return delivery->record.round_began + delivery->supplier->window;
}

static usec call_room(const struct supplier *supplier)
{
    return supplier->connect_timeout + supplier->read_timeout;
}

bool move_can_send(const struct delivery *delivery)
{
    return delivery->supplier->contract == CONTRACT_WEBHOOK || delivery->task->draft.order_id != NULL;
}

bool move_can_fill(const struct delivery *delivery, enum call_type type)
{
    const struct supplier *supplier = delivery->supplier;
    const struct draft *draft = &delivery->task->draft;

    if (type != CALL_SEND)
        return missing_param(supplier, type, &draft->params).at == NULL;

    /* An order that could not be asked about afterwards is not sent. A notice is JSON under any type. */
    return missing_param_of_any(supplier, &draft->params).at == NULL &&
           (delivery->task->announces != NULL || body_fits_type(supplier, draft->payload)) &&
           body_has_place_for_key(supplier, draft->payload);
}

bool move_opens_with_send(const struct supplier *supplier)
{
    return supplier->oauth_token_url == NULL;
}

struct step move_act(const struct delivery *delivery, struct action action)
{
    return (struct step){ .type = STEP_ACT, .action = action, .doubtful = doubt_binds(delivery) };
}

static bool lacks_token(const struct delivery *delivery)
{
    return delivery->supplier->oauth_token_url != NULL && !delivery->event->has_token;
}

bool move_must_wait(const struct delivery *delivery, usec moment)
{
    const struct task_event *event = delivery->event;

    return moment > event->now || event->leaving != LEAVING_NOT || !event->may_call || lacks_token(delivery);
}

static struct step wait_for_call(struct delivery *delivery, enum call_type type, usec moment)
{
    const struct task_event *event = delivery->event;

    if (event->leaving != LEAVING_NOT)
        return park_within_round(delivery, 0);
    if (moment <= event->now) {
        delivery->record.paced_since = event->now;
        return move_act(delivery,
                        (struct action){ .type = lacks_token(delivery) ? ACTION_GET_TOKEN : ACTION_PACE,
                                         .call = type,
                                         .supplier = delivery->supplier });
    }
    if (delivery->task->cancel_requested) /* It would interrupt the timer. */
        return park_after_round(delivery);
    return move_act(delivery, (struct action){ .type = ACTION_TIMER, .duration = moment - event->now });
}

static void note_call(struct delivery *delivery, enum call_type type)
{
    struct call_in_flight *call = &delivery->record.call;

    call->type = type;
    call->uuid = doubt_key_is_uuid(delivery, type);
    call->began = delivery->event->now;
    call->skew = delivery->event->wall - delivery->event->now;
}

static void note_send(struct delivery *delivery)
{
    delivery->record.round_sends++;
    delivery->record.answers = (struct answers){ 0 };
    learn_of_intent(delivery);
}

void move_open(struct delivery *delivery)
{
    delivery->record.rounds = 1;
    delivery->record.round_began = delivery->event->now;
    note_send(delivery);
    note_call(delivery, CALL_SEND);
}

static struct step call(struct delivery *delivery, enum call_type type, usec duration)
{
    struct step step =
        move_act(delivery, (struct action){ .type = ACTION_CALL,
                                            .duration = duration,
                                            .call = type,
                                            .supplier = delivery->supplier,
                                            .order_id = string_copy(delivery->task->draft.order_id),
                                            .reference = string_copy(delivery->record.reference),
                                            .params = params_copy(&delivery->task->draft.params) });

    step.doubtful |= type == CALL_SEND && delivery->supplier->contract == CONTRACT_ORDER;
    note_call(delivery, type);
    digest_key_as(step.action.key, delivery->task, key_format_if(delivery->record.call.uuid));
    return step;
}

struct step move_call_in_full(struct delivery *delivery, enum call_type type)
{
    return call(delivery, type, call_room(delivery->supplier));
}

struct step move_ask(struct delivery *delivery, enum call_type type, usec earliest)
{
    usec start = MAX(delivery->event->now, MAX(earliest, delivery->record.not_before));
    usec left = round_ends(delivery) - start, room = call_room(delivery->supplier);

    if (!move_can_fill(delivery, type))
        return park_for_settings(delivery, REASON_NOT_CONFIGURED);
    if (left < LEAST_ROOM_TO_ASK && left < room)
        return park_after_round(delivery);
    if (move_must_wait(delivery, start))
        return wait_for_call(delivery, type, start);
    delivery->record.answers.queries += type == CALL_QUERY;
    return call(delivery, type, MIN(left, room));
}

static struct step ask_for_retry(struct delivery *delivery)
{
    struct step step = move_call_in_full(delivery, CALL_QUERY);
    char key[KEY_DIGITS + 1];

    delivery->record.call.for_retry = true;
    digest_key_after_refusal(key, delivery->task);
    digest_key_as(step.action.key, &(struct task){ .key = key }, key_format_if(delivery->record.call.uuid));
    return step;
}

/* A control may outlast the round's window, or a slow look-up could never be proved. */
struct step move_seek_control(struct delivery *delivery)
{
    usec now = delivery->event->now, start = MAX(now, delivery->record.not_before);

    if (start > MAX(now, round_ends(delivery)))
        return park_after_round(delivery);
    if (move_must_wait(delivery, start))
        return wait_for_call(delivery, CALL_CONTROL, start);
    if (delivery->record.answers.retry_owed)
        return ask_for_retry(delivery);
    delivery->record.answers.seeks_control = true;
    return move_act(delivery,
                    (struct action){ .type = ACTION_FIND_CONTROL, .control = control_search_for(delivery) });
}

struct step move_send(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct supplier *supplier = delivery->supplier;
    usec now = delivery->event->now, start = MAX(now, record->not_before);
    usec early = event_until_scheduled(delivery->event, delivery->task);
    bool has_room = start + call_room(supplier) <= round_ends(delivery);

    if (early > 0)
        return park_within_round(delivery, early);
    if (!move_can_fill(delivery, CALL_SEND))
        return park_for_settings(delivery, REASON_NOT_CONFIGURED);
    if (!has_room && (record->round_sends > 0 || start > MAX(round_ends(delivery), now + 2 * FIRST_BACKOFF)))
        return park_after_round(delivery);
    if (move_must_wait(delivery, start))
        return wait_for_call(delivery, CALL_SEND, start);
    if (supplier->precheck_url != NULL && (record->tried || record->doubts > 0) &&
        !record->answers.prechecked)
        return move_ask(delivery, CALL_PRECHECK, now);

    /* A window that just fits one send has no room after a query or a precheck, in this round or any other.
     * So a round's first send gets a new window rather than wait for ever. */
    if (!has_room)
        record->round_began = now;

    struct step step = call(delivery, CALL_SEND, round_ends(delivery) - now);
    step.opens = delivery->event->type == EVENT_START && move_opens_with_send(supplier) &&
                 !digest_key_is_owed(supplier, delivery->task);
    if (!step.opens) { /* Else move_open() has written all the rest. */
        note_send(delivery);
        digest_request(record->call.digest, supplier, delivery->task, key_format_if(record->call.uuid));
    }
    return step;
}
