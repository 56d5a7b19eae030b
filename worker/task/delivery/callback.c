#include "task/delivery/callback.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "task/delivery/catch_up.h"
#include "task/delivery/digest.h"
#include "task/delivery/doubt.h"
#include "task/delivery/learn.h"
#include "task/delivery/park.h"
#include "task/delivery/round.h"
#include "task/delivery/shown.h"

/* ---- reading the body */

static void note_key_start(struct callback *callback)
{
    size_t digits = 0;

    for (const char *at = callback->key; digits < CALLBACK_KEY_START; at++) {
        if (isxdigit((unsigned char)*at)) {
            callback->key_start[digits++] = (char)tolower((unsigned char)*at);
        } else if (*at != '-') {
            callback->key_start[0] = '\0';
            return;
        }
    }
}

static char *name_in(const struct json *value)
{
    char *text = value != NULL && value->type >= JSON_NUMBER ? shown_text(value) : NULL;

    if (text != NULL && utf8_is_text(span_of(text)))
        return text;
    free(text);
    return NULL;
}

bool callback_read(struct callback *callback, const struct supplier *supplier, struct span body,
                   struct problem *problem)
{
    struct shown shown = shown_in(supplier, supplier->callback_at, body);
    bool is_json = shown.root != NULL;

    *callback = (struct callback){ .order = shown.order ? span_copy(shown.order->raw) : NULL,
                                   .order_id = name_in(shown.order_id),
                                   .key = name_in(shown.key) };
    if (shown.key != NULL && callback->key == NULL)
        callback->key = string_copy("");
    if (callback->key != NULL)
        note_key_start(callback);
    shown_free(&shown);
    return is_json || problem_set(problem, 400, "invalid_json", "the callback's body is not JSON");
}

void callback_free(struct callback *callback)
{
    free(callback->order);
    free(callback->order_id);
    free(callback->key);
}

bool callback_names_order(const struct callback *callback)
{
    return callback->key != NULL ? callback->key_start[0] != '\0' : callback->order_id != NULL;
}

struct observation callback_observation(const struct callback *callback)
{
    return (struct observation){ .sent = true, .status = 200, .output = span_of(callback->order) };
}

/* ---- finding the delivery */

void callback_prepare(const struct catalog *catalog, struct task *task)
{
    const struct supplier *supplier = task->draft.to ? catalog_supplier(catalog, task->draft.to) : NULL;

    if (supplier != NULL && digest_key_is_owed(supplier, task))
        task->key = digest_key_copy(task);
}

/* In either format, since the settings may have changed since it was sent. */
static bool has_key(const struct task *task, const char *shown)
{
    bool is_uuid = strchr(shown, '-') != NULL;
    char key[KEY_ROOM];

    digest_key_as(key, task, key_format_if(is_uuid));
    return (is_uuid ? strcasecmp(key, shown) : strcmp(key, shown)) == 0;
}

static bool may_have_been_sent(const struct task *task)
{
    struct record record;

    record_read(&record, task);
    bool may = task->state == STATE_SUCCEEDED || task->rewinds != 0 || record.key_exposed ||
               record.doubts > 0 || record_is_sending(&record);
    record_free(&record);
    return may;
}

/* Retries may share a key. The last of them answers for the order. */
static struct task *pick_by_key(const char *key, struct task *const *candidates, size_t count)
{
    struct task *last = NULL;

    for (size_t i = 0; i < count; i++)
        if (candidates[i]->valid && has_key(candidates[i], key) &&
            (last == NULL || strlen(candidates[i]->id) > strlen(last->id)))
            last = candidates[i];
    return last;
}

struct task *callback_pick(const struct callback *callback, struct task *const *candidates, size_t count,
                           const char **cause)
{
    *cause = "no such order";
    if (count == 0 || !callback_names_order(callback))
        return NULL;
    if (callback->key != NULL)
        return pick_by_key(callback->key, candidates, count);

    if (count > 1)
        *cause = "several deliveries have the order id";
    else if (!candidates[0]->valid || !span_is(span_of(candidates[0]->draft.order_id), callback->order_id))
        return NULL;
    else if (!may_have_been_sent(candidates[0]))
        *cause = "the order was never sent";
    else
        return candidates[0];
    return NULL;
}

/* ---- deciding */

static struct step no_news(void)
{
    return step_refuse(CALLBACK_NO_NEWS, "the callback changes nothing");
}

static struct step after_the_end(const struct delivery *delivery, enum finding finding)
{
    const struct task *task = delivery->task;
    bool was_refused = span_is(span_of(task->error_code), "rejected");

    if (task->state == STATE_SUCCEEDED)
        return finding == FINDING_REJECTED ? step_refuse(CALLBACK_CONFLICT, "rejected") : no_news();
    if (finding == FINDING_CONFIRMED)
        return step_refuse(CALLBACK_CONFLICT, "confirmed");

    /* "In progress" may be older than the refusal, or known already to whoever closed the task. */
    if (finding == FINDING_IN_PROGRESS && !was_refused && !delivery->record.acknowledged)
        return step_refuse(CALLBACK_CONFLICT, "accepted");
    return no_news();
}

static bool is_news(const struct record *record, enum finding finding)
{
    return finding == FINDING_IN_PROGRESS ? !record->acknowledged : !record->refused_by_callback;
}

/* A task that waits keeps its time. Any other is looked at now, which costs it no round. */
static struct step stay_open(struct delivery *delivery, enum finding finding)
{
    const struct task *task = delivery->task;

    if (task->due_at != 0 && finding == FINDING_IN_PROGRESS)
        return park_for(delivery, MAX(task->due_at - delivery->event->wall, 0));
    return park_with_free_round(delivery);
}

static struct step while_open(struct delivery *delivery, struct reading *reading)
{
    struct record *record = &delivery->record;
    bool is_sending = delivery->task->state == STATE_RUNNING && record_is_sending(record);

    catch_up(delivery);

    bool brings_news = is_news(record, reading->finding);
    switch (learn_of_callback(delivery, reading)) {
    case CONCLUDED_CONFIRMED:
        return round_confirm(delivery);
    case CONCLUDED_REJECTED:
        return round_reject(delivery);
    case CONCLUDED_NOTHING:
        break;
    }

    /* To write takes the task from its worker, and so loses a reply. An acknowledgement is worth that. */
    bool is_kept = brings_news && (!is_sending || reading->finding == FINDING_IN_PROGRESS);

    return is_kept ? stay_open(delivery, reading->finding) : no_news();
}

struct step callback_decide(struct delivery *delivery)
{
    struct reading reading = reading_of_callback(delivery->supplier, delivery->task, &delivery->event->seen);
    struct step step = reading.finding == FINDING_UNCLEAR         ? no_news()
                       : state_is_terminal(delivery->task->state) ? after_the_end(delivery, reading.finding)
                                                                  : while_open(delivery, &reading);

    free(reading.reference);
    return step;
}
