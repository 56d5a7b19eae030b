/* Every event changes the record and then asks next_step(), which reads nothing but the record, the settings
 * and the time. So a rule is checked at the moment that it matters, however the delivery got there. */
#include "task/delivery/round.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/utf8.h"
#include "task/delivery/catch_up.h"
#include "task/delivery/control.h"
#include "task/delivery/digest.h"
#include "task/delivery/doubt.h"
#include "task/delivery/filling.h"
#include "task/delivery/learn.h"
#include "task/delivery/move.h"
#include "task/delivery/namesake.h"
#include "task/delivery/park.h"
#include "task/delivery/quote.h"

enum { QUERIES_IN_A_ROW = 3, BACKOFF_DOUBLINGS = 4, CRASHES_AFTER_SCHEDULE = 3 };

#define LONGEST_RETRY_AFTER DAY

/* ---- what comes next */

/* After the schedule's end a round may still ask, but it sends only at a person's word. */
static bool has_sends_left(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;

    return record->round_sends < delivery->supplier->max_sends &&
           (record->rounds <= park_scheduled_rounds(delivery) || record->consent != CONSENT_NONE);
}

static bool is_wanted(const struct delivery *delivery)
{
    return !delivery->task->cancel_requested && !delivery->record.withdrawn && !delivery->task->unfilled &&
           !task_is_overdue(delivery->task, delivery->event->wall);
}

/* Whether the old settings, should they come back, might let it go on by itself. */
static bool awaits_old_terms(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;
    bool is_webhook = delivery->supplier->contract == CONTRACT_WEBHOOK;

    return delivery->terms_changed && !record->terms_mixed && !record->held &&
           (record->terms.webhook || is_webhook || record->terms.key_retention > 0);
}

static struct step next_step_in_doubt(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    bool can_query = doubt_can_query(delivery), is_safe = doubt_allows_resend(delivery);
    bool may_resend = is_safe && is_wanted(delivery) && move_can_send(delivery);
    usec next_query = record->answers.next_query;

    if (control_is_owed(delivery))
        return move_seek_control(delivery);
    if (can_query && record->answers.queries == 0)
        return move_ask(delivery, CALL_QUERY, 0);
    if (may_resend && has_sends_left(delivery))
        return move_send(delivery);
    if (record->denied && !may_resend)
        return park_for_person(delivery);
    if (record->restored && !may_resend && next_query != 0 && next_query < FOREVER)
        return park_within_round(delivery, MAX(next_query - delivery->event->now, 0));
    if (can_query && record->answers.queries < QUERIES_IN_A_ROW)
        return move_ask(delivery, CALL_QUERY, next_query);
    if (!can_query && !may_resend && doubt_awaits_callback(delivery) > 0)
        return park_within_round(delivery, doubt_awaits_callback(delivery));
    if (can_query || may_resend || awaits_old_terms(delivery))
        return park_after_round(delivery);

    if (!is_safe && !record->held && !delivery->terms_changed && record->terms.key_retention > 0)
        record_set_reason(record, "key_expired");
    return park_for_person(delivery);
}

static struct step next_step(struct delivery *delivery)
{
    if (doubt_binds(delivery))
        return next_step_in_doubt(delivery);
    if (delivery->task->cancel_requested)
        return (struct step){ .type = STEP_FINISH, .state = STATE_CANCELLED };
    if (delivery->record.withdrawn)
        return step_fail("withdrawn", string_format("the precheck of supplier \"%s\" withdrew the delivery",
                                                    delivery->supplier->name));
    if (task_is_overdue(delivery->task, delivery->event->wall))
        return step_expire();
    if (delivery->task->unfilled)
        return step_fail("invalid_task", string_copy("its payload could not be filled in"));
    if (!move_can_send(delivery))
        return park_for_settings(delivery, "terms_changed");
    return has_sends_left(delivery) ? move_send(delivery) : park_after_round(delivery);
}

/* Whether next_step() would keep the task open. */
static bool goes_on(const struct delivery *delivery)
{
    return doubt_binds(delivery) || is_wanted(delivery);
}

/* ---- the events */

/* An old answer is not acted on. Its round is spent, so that even this has an end. */
static bool are_answers_old(const struct delivery *delivery)
{
    const struct supplier *supplier = delivery->supplier;
    usec heard_at = delivery->record.answers.heard_at;

    return heard_at != 0 &&
           delivery->event->now > heard_at + supplier->window + 2 * supplier->spacing + MINUTE;
}

static struct step after_pace(struct delivery *delivery)
{
    if (are_answers_old(delivery) && goes_on(delivery))
        return park_after_round(delivery);
    if (control_is_owed(delivery) && !control_still_fits(delivery))
        delivery->record.answers = (struct answers){ 0 };
    return next_step(delivery);
}

struct step round_begin(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    usec now = delivery->event->now;
    bool taken_over = record->round_began != 0, was_paced = !taken_over && record->paced_since != 0;

    record->rounds++;
    record->round_began = now;
    record->paced_since = 0;
    if (was_paced)
        return after_pace(delivery);

    record->answers = (struct answers){ 0 };
    if (taken_over) {
        record->round_sends = 0;
        record->crashes += record->rounds > park_scheduled_rounds(delivery);
    }
    if (goes_on(delivery) && record->crashes > CRASHES_AFTER_SCHEDULE) {
        record->query_owed = false;
        return park_after_round(delivery);
    }
    if (goes_on(delivery) && now < record->not_before)
        return park_within_round(delivery, 0);
    return next_step(delivery);
}

static struct step after_wait(struct delivery *delivery)
{
    struct record *record = &delivery->record;
    enum ending ending = delivery->event->seen.ending;
    bool leaves = ending_is_ours(ending) && goes_on(delivery);

    if (record->paced_since == 0)
        return leaves ? park_within_round(delivery, 0) : next_step(delivery);
    record->round_began += delivery->event->now - record->paced_since;
    record->paced_since = 0;
    if (ending != ENDING_COMPLETE && !ending_is_ours(ending) && goes_on(delivery))
        return park_for_token(delivery); /* No other wait can fail. */
    return leaves ? park_for_pace(delivery) : after_pace(delivery);
}

static struct step after_search(struct delivery *delivery)
{
    const struct task_event *event = delivery->event;

    delivery->record.answers.seeks_control = false;
    if (event->leaving != LEAVING_NOT)
        return park_within_round(delivery, 0);
    if (event->seen.ending != ENDING_COMPLETE || are_answers_old(delivery))
        return park_after_round(delivery);
    if (!control_accept(delivery, event->seen.control) || move_must_wait(delivery, event->now))
        return next_step(delivery);

    struct step step = move_call_in_full(delivery, CALL_CONTROL);
    control_aim(delivery, &step.action, event->seen.control);
    return step;
}

static void back_off(struct delivery *delivery, enum call_type type, enum finding finding)
{
    struct record *record = &delivery->record;
    int64_t calls = MAX(type == CALL_SEND ? record->round_sends : record->answers.queries, 1);
    usec wait = MIN(delivery->event->seen.retry_after, LONGEST_RETRY_AFTER);

    /* An answer is acted on at once, and so is new doubt if there is somebody to ask. */
    bool asks_next =
        type == CALL_SEND && finding == FINDING_UNCLEAR && doubt_binds(delivery) && doubt_can_query(delivery);
    bool answered = finding == FINDING_ABSENT || finding == FINDING_WANTED || finding == FINDING_SHOWN;

    record->quiet_until = wait > 0 ? delivery->event->now + wait : 0;
    if (!asks_next && !answered) {
        usec backoff = park_jittered(delivery, FIRST_BACKOFF << MIN(calls - 1, (int64_t)BACKOFF_DOUBLINGS));

        wait = MAX(wait, backoff);
    }
    record->not_before = wait > 0 ? delivery->event->now + wait : 0;
}

/* No fault of the supplier's, so it costs neither a send nor a round. */
static struct step after_unmade_call(struct delivery *delivery, enum call_type type)
{
    delivery->record.round_sends -= type == CALL_SEND;
    if (delivery->task->cancel_requested || !goes_on(delivery))
        return next_step(delivery);
    return park_within_round(delivery, 0);
}

struct step round_confirm(const struct delivery *delivery)
{
    const struct record *record = &delivery->record;
    struct step step = step_succeed(string_copy(record->reference));
    bool is_control = !record->terms.webhook && !delivery->terms_changed;

    step.progress = record_write_confirmed(record, is_control ? record->terms.url : "");
    return step;
}

struct step round_reject(const struct delivery *delivery)
{
    const struct observation *seen = &delivery->event->seen;

    if (utf8_is_blank(seen->output))
        return step_fail("rejected", string_format("the supplier answered %d", seen->status));
    return step_fail("rejected", quote_supplier(delivery->supplier, seen->token, seen->output, 1));
}

/* In whatever status the supplier shows the retry, that says nothing of this task's own order. */
static struct reading reading_of_retry(const struct delivery *delivery)
{
    char key[KEY_DIGITS + 1];
    struct task retry = { .key = key, .draft = delivery->task->draft };

    digest_key_after_refusal(key, delivery->task);
    struct reading reading = reading_of(delivery->supplier, &retry, CALL_QUERY,
                                        key_format_if(delivery->record.call.uuid), &delivery->event->seen);
    enum finding finding = reading.finding;

    if (finding != FINDING_CONFIRMED && finding != FINDING_REJECTED && finding != FINDING_IN_PROGRESS)
        return reading;
    free(reading.reference);
    return (struct reading){ .finding = FINDING_SHOWN, .reason = "retried" };
}

static struct step after_reading(struct delivery *delivery, struct reading reading)
{
    struct record *record = &delivery->record;
    const struct observation *seen = &delivery->event->seen;
    enum call_type type = (enum call_type)record->call.type;

    switch (learn_from_call(delivery, &reading)) {
    case CONCLUDED_CONFIRMED:
        return round_confirm(delivery);
    case CONCLUDED_REJECTED:
        return round_reject(delivery);
    case CONCLUDED_NOTHING:
        break;
    }
    bool unmade = ending_is_ours(seen->ending) && (!seen->sent || type != CALL_SEND);
    if (!unmade || seen->retry_after > 0)
        back_off(delivery, type, reading.finding);
    if (unmade)
        return after_unmade_call(delivery, type);
    if (type == CALL_PRECHECK && !record->answers.prechecked && !record->withdrawn && goes_on(delivery))
        return park_after_round(delivery);
    return next_step(delivery);
}

/* The reply is dropped, and asked for again. */
static struct step without_namesake_search(struct delivery *delivery)
{
    catch_up_on_takeover(&delivery->record, delivery->event->now);
    return delivery->event->leaving != LEAVING_NOT ? park_within_round(delivery, 0)
                                                   : park_after_round(delivery);
}

static struct step after_namesake_search(struct delivery *delivery)
{
    const struct task_event *answer = delivery->event;
    struct task_event event = *answer;
    char *words;

    if (answer->seen.ending != ENDING_COMPLETE)
        return without_namesake_search(delivery);

    struct reading reading = namesake_judge(delivery, &event.seen, &words);
    delivery->event = &event;
    struct step step = after_reading(delivery, reading);
    delivery->event = answer;
    free(words);
    return step;
}

static struct step after_call(struct delivery *delivery)
{
    struct call_in_flight *made = &delivery->record.call;
    const struct supplier *supplier = delivery->supplier;
    const struct observation *seen = &delivery->event->seen;
    enum call_type type = (enum call_type)made->type;
    struct reading reading =
        type == CALL_CONTROL ? reading_of_control(supplier, made->control_key, made->control_order_id, seen)
        : made->for_retry    ? reading_of_retry(delivery)
                             : reading_of(supplier, delivery->task, type, key_format_if(made->uuid), seen);

    if (type == CALL_SEND && made->digest[0] == '\0') /* An opening is the same for every task. */
        digest_request(made->digest, supplier, delivery->task, key_format_if(made->uuid));

    if (made->for_retry || !namesake_is_possible(delivery, &reading))
        return after_reading(delivery, reading);

    struct action search = namesake_seek(delivery, &reading);
    return delivery->event->leaving != LEAVING_NOT ? without_namesake_search(delivery)
                                                   : move_act(delivery, search);
}

struct step round_continue(struct delivery *delivery)
{
    if (delivery->record.call.reply.status != 0)
        return after_namesake_search(delivery);
    if (delivery->record.call.began != 0)
        return after_call(delivery);
    return delivery->record.answers.seeks_control ? after_search(delivery) : after_wait(delivery);
}
