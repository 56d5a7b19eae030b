/* task/round.c - a delivery's next step: send, ask, wait, park or finish.
 *
 * Every event changes the record and then asks next_step(), which reads nothing but the record, the settings
 * and the time. So a rule is checked at the moment that it matters, however the delivery got there. */
#include <string.h>
#include <sys/param.h>

#include "base/utf8.h"
#include "task/delivery/delivery.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"

enum { QUERIES_IN_A_ROW = 3, BACKOFF_DOUBLINGS = 4, CRASHES_AFTER_SCHEDULE = 3 };

#define FIRST_BACKOFF (100 * MILLISECOND)
#define LEAST_ROOM_TO_ASK (20 * MILLISECOND)
#define LONGEST_RETRY_AFTER DAY

/* Lengthens a wait by up to a fifth. */
static usec jittered(const struct delivery *delivery, usec wait)
{
    return wait + wait / 5000 * (delivery->event->dice % 1000);
}

/* A webhook may have arrived too, but its receiver expects repeats, so that holds nothing back. */
static bool in_doubt(const struct delivery *delivery)
{
    return delivery->record.doubts > 0 && !delivery->record.webhook;
}

static int64_t scheduled_rounds(const struct delivery *delivery)
{
    return 1 + (delivery->supplier ? (int64_t)delivery->supplier->retry_schedule.count : 0);
}

static usec round_ends(const struct delivery *delivery)
{
    return delivery->record.round_began + delivery->supplier->window;
}

static usec call_room(const struct supplier *supplier)
{
    return supplier->connect_timeout + supplier->read_timeout;
}

/* Ways to leave the slot. */

static struct step with_reason(struct step step, const struct record *record)
{
    memcpy(step.reason_text, record->reason, REASON_ROOM);
    return step;
}

static void forget_answers(struct record *record)
{
    record->queries = record->next_query = 0;
    record->absent = record->prechecked = false;
}

static struct step park(struct delivery *delivery, usec delay)
{
    struct record *record = &delivery->record;
    struct step step = {
        .type = STEP_PARK,
        .state = in_doubt(delivery) ? STATE_UNKNOWN : STATE_QUEUED,
        .delay = MAX(delay, record->not_before - delivery->event->now),
    };

    record->round_began = record->paced_since = 0;
    forget_answers(record);
    return with_reason(step, record);
}

/* The round goes on when the task next has a slot, with the sends that it has left. */
static struct step suspend_round(struct delivery *delivery)
{
    delivery->record.rounds--;
    return park(delivery, 0);
}

static struct step leave_to_person(struct delivery *delivery)
{
    delivery->record.permit = PERMIT_NONE;
    delivery->record.round_sends = 0;

    struct step step = park(delivery, FOREVER);
    if (delivery->supplier == NULL)
        step.reason = "supplier_removed";
    else if (!delivery_is_wanted(delivery))
        step.reason = "withdrawn";
    return step;
}

static struct step give_up(struct delivery *delivery)
{
    struct record *record = &delivery->record;

    if (record->reason[0] == '\0')
        record_set_reason(record, "interrupted");

    char *message = string_format(
        "supplier \"%s\" had not %s when its retry_schedule ended: %s", delivery->supplier->name,
        record->webhook ? "confirmed the webhook" : "taken the order", record->reason);
    struct step step = step_fail(record->webhook ? "gave_up" : "undelivered", message);

    step.reason = NULL; /* The cause says more than the code. */
    return with_reason(step, record);
}

static struct step withdraw(const struct delivery *delivery)
{
    const struct task *task = delivery->task;

    if (delivery->record.withdrawn)
        return step_fail("withdrawn", string_format("the precheck of supplier \"%s\" withdrew the delivery",
                                                    task->draft.to));
    return step_fail("withdrawn",
                     string_format("the settings no longer let tenant \"%s\" send this to \"%s\"",
                                   task->tenant, task->draft.to));
}

static struct step reject(const struct delivery *delivery)
{
    const struct observation *seen = &delivery->event->seen;

    if (utf8_is_blank(seen->output))
        return step_fail("rejected", string_format("the supplier answered %d", seen->status));
    return step_fail("rejected", quote_supplier(delivery->supplier, seen->output, 1));
}

static struct step end_round(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct supplier *supplier = delivery->supplier;

    record->round_sends = 0;
    if (record->rounds < scheduled_rounds(delivery))
        return park(delivery, jittered(delivery, supplier->retry_schedule.items[MAX(record->rounds, 1) - 1]));
    if (!in_doubt(delivery))
        return give_up(delivery);

    /* No person is called before the supplier was asked. */
    if (record->query_owed && doubt_can_query(record, supplier, delivery->task))
        return park(delivery, 0);
    return leave_to_person(delivery);
}

/* Ways to use the slot. */

static struct step wait_until(struct delivery *delivery, usec moment)
{
    if (delivery->event->leaving != LEAVING_NOT)
        return suspend_round(delivery);
    if (delivery->task->cancel_requested) /* It would interrupt the timer. */
        return end_round(delivery);
    return (struct step){
        .type = STEP_ACT,
        .action = { .type = ACTION_TIMER, .duration = moment - delivery->event->now },
        .doubtful = in_doubt(delivery),
    };
}

static struct step pace(struct delivery *delivery)
{
    delivery->record.paced_since = delivery->event->now;
    return (
        struct step){ .type = STEP_ACT, .action = { .type = ACTION_PACE }, .doubtful = in_doubt(delivery) };
}

static struct step call(struct delivery *delivery, enum call_type type, usec duration)
{
    struct record *record = &delivery->record;
    struct step step = {
        .type = STEP_ACT,
        .action = { .type = ACTION_CALL,
                    .duration = duration,
                    .call = type,
                    .supplier = delivery->supplier,
                    .order_id = string_copy(delivery->task->draft.order_id),
                    .reference = string_copy(record->reference) },
        .opens = type == CALL_SEND && delivery->event->type == EVENT_START,
        .doubtful = in_doubt(delivery) || (type == CALL_SEND && !record->webhook),
    };

    digest_key(step.action.key, delivery->task);
    record->call_type = type;
    record->call_began = delivery->event->now;
    return step;
}

/* A query or a precheck, which may be cut short by the round's end at no risk. */
static struct step ask(struct delivery *delivery, enum call_type type, usec earliest)
{
    const struct task_event *event = delivery->event;
    usec start = MAX(event->now, MAX(earliest, delivery->record.not_before));
    usec left = round_ends(delivery) - start, room = call_room(delivery->supplier);

    if (left < LEAST_ROOM_TO_ASK && left < room)
        return end_round(delivery);

    if (start > event->now || event->leaving != LEAVING_NOT)
        return wait_until(delivery, start);
    if (!event->may_call)
        return pace(delivery);
    delivery->record.queries += type == CALL_QUERY;
    return call(delivery, type, MIN(left, room));
}

static struct step send_order(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct supplier *supplier = delivery->supplier;
    usec now = delivery->event->now, start = MAX(now, record->not_before);
    bool has_room = start + call_room(supplier) <= round_ends(delivery);

    if (!has_room && (record->round_sends > 0 || start > MAX(round_ends(delivery), now + 2 * FIRST_BACKOFF)))
        return end_round(delivery);
    if (start > now || delivery->event->leaving != LEAVING_NOT)
        return wait_until(delivery, start);
    if (!delivery->event->may_call)
        return pace(delivery);
    if (supplier->precheck_url != NULL && (record->tried || record->doubts > 0) && !record->prechecked)
        return ask(delivery, CALL_PRECHECK, now);

    /* A window that just fits one send has no room after a query or a precheck, in this round or any other.
     * So a round's first send gets a new window rather than wait for ever. */
    if (!has_room)
        record->round_began = now;
    if (record->first_intent == 0)
        record->first_intent = now;
    record->round_sends++;
    forget_answers(record);
    if (delivery->event->type != EVENT_START)
        digest_request(record->call_digest, supplier, delivery->task->draft.payload);
    return call(delivery, CALL_SEND, round_ends(delivery) - now);
}

/* After the schedule's end a round may still ask, but it sends only at a person's word. */
static bool has_sends_left(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;

    return record->round_sends < delivery->supplier->max_sends &&
           (record->rounds <= scheduled_rounds(delivery) || record->permit != PERMIT_NONE);
}

static struct step next_step_in_doubt(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct supplier *supplier = delivery->supplier;
    const struct task *task = delivery->task;

    if (supplier == NULL)
        return leave_to_person(delivery);

    bool can_query = doubt_can_query(record, supplier, task);
    bool is_safe = doubt_allows_resend(record, supplier, task, delivery->event->now);
    bool may_resend = is_safe && !task->cancel_requested && delivery_is_wanted(delivery);

    if (can_query && record->queries == 0)
        return ask(delivery, CALL_QUERY, 0);
    if (may_resend && has_sends_left(delivery))
        return send_order(delivery);
    if (can_query && record->queries < QUERIES_IN_A_ROW)
        return ask(delivery, CALL_QUERY, record->next_query);
    if (can_query || may_resend)
        return end_round(delivery);

    if (!is_safe && supplier->key_retention > 0)
        record_set_reason(record, "key_expired");
    return leave_to_person(delivery);
}

static struct step next_step(struct delivery *delivery)
{
    if (in_doubt(delivery))
        return next_step_in_doubt(delivery);
    if (delivery->task->cancel_requested)
        return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED };
    if (!delivery_is_wanted(delivery))
        return withdraw(delivery);
    return has_sends_left(delivery) ? send_order(delivery) : end_round(delivery);
}

/* Whether next_step() would keep the task open, and has a supplier to do that with. */
static bool goes_on(const struct delivery *delivery)
{
    if (in_doubt(delivery))
        return delivery->supplier != NULL;
    return !delivery->task->cancel_requested && delivery_is_wanted(delivery);
}

/* The events. */

struct step round_begin(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    usec now = delivery->event->now;
    bool taken_over = record->round_began != 0;

    doubt_learn_of_takeover(record, delivery->supplier, now);
    forget_answers(record);
    record->rounds++;
    record->round_began = now;
    record->paced_since = 0;
    if (taken_over) {
        record->round_sends = 0;
        record->crashes += record->rounds > scheduled_rounds(delivery);
    }

    if (goes_on(delivery) && record->crashes > CRASHES_AFTER_SCHEDULE) {
        record->query_owed = false;
        return end_round(delivery);
    }
    if (goes_on(delivery) && now < record->not_before)
        return suspend_round(delivery);
    return next_step(delivery);
}

static void back_off(struct delivery *delivery, enum call_type type, enum finding finding)
{
    struct record *record = &delivery->record;
    const struct observation *seen = &delivery->event->seen;
    int64_t calls = MAX(type == CALL_SEND ? record->round_sends : record->queries, 1);
    usec wait = 0;

    /* An answer is acted on at once, and so is new doubt if there is somebody to ask. */
    bool asks_next = type == CALL_SEND && finding == FINDING_UNCLEAR && in_doubt(delivery) &&
                     doubt_can_query(record, delivery->supplier, delivery->task);
    bool answered = finding == FINDING_ABSENT || finding == FINDING_WANTED;

    if (!asks_next && !answered)
        wait =
            jittered(delivery, FIRST_BACKOFF << (calls > BACKOFF_DOUBLINGS ? BACKOFF_DOUBLINGS : calls - 1));
    if (seen->status == 429 || seen->status == 503)
        wait = MAX(wait, MIN(seen->retry_after, LONGEST_RETRY_AFTER));
    record->not_before = wait > 0 ? delivery->event->now + wait : 0;
}

/* No fault of the supplier's, so it costs neither a send nor a round. */
static struct step after_unmade_call(struct delivery *delivery, enum call_type type)
{
    delivery->record.round_sends -= type == CALL_SEND;
    if (delivery->task->cancel_requested || !goes_on(delivery))
        return next_step(delivery);
    return suspend_round(delivery);
}

struct step round_continue(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    const struct observation *seen = &delivery->event->seen;
    enum call_type type = (enum call_type)record->call_type;
    bool cut_short = seen->ending == ENDING_WITHHELD || seen->ending == ENDING_INTERRUPTED;

    if (record->paced_since != 0)
        record->round_began += delivery->event->now - record->paced_since;
    record->paced_since = 0;
    if (record->call_began == 0) /* It was a wait. */
        return cut_short && goes_on(delivery) ? suspend_round(delivery) : next_step(delivery);

    if (type == CALL_SEND && record->call_digest[0] == '\0') /* The opening is the same for every task. */
        digest_request(record->call_digest, delivery->supplier, delivery->task->draft.payload);

    struct verdict verdict = verdict_of(delivery->supplier, delivery->task, type, seen);

    switch (doubt_learn(record, delivery->supplier, &verdict, seen, delivery->event->now)) {
    case CONCLUDED_CONFIRMED:
        return delivery_confirm(delivery, string_copy(record->reference));
    case CONCLUDED_REJECTED:
        return reject(delivery);
    case CONCLUDED_NOTHING:
        break;
    }
    if (cut_short && (!seen->sent || type != CALL_SEND))
        return after_unmade_call(delivery, type);

    back_off(delivery, type, verdict.finding);
    if (type == CALL_PRECHECK && !record->prechecked && !record->withdrawn && goes_on(delivery))
        return end_round(delivery);
    return next_step(delivery);
}

struct step round_grant(struct delivery *delivery)
{
    struct record *record = &delivery->record;

    if (record->rounds > 0 && record->rounds < scheduled_rounds(delivery))
        record->rounds--;
    record->round_sends = record->crashes = 0;
    return park(delivery, 0);
}
