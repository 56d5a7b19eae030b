#include "task/delivery/doubt.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Stands in for the window of a supplier that has left the settings. */
#define UNKNOWN_WINDOW HOUR

usec doubt_settles_at(const struct record *record, const struct supplier *supplier)
{
    return supplier == NULL || supplier->settle >= FOREVER ? FOREVER : record->doubt_ended + supplier->settle;
}

bool doubt_key_lasts(const struct record *record, const struct supplier *supplier, usec now)
{
    usec margin = supplier->window + (supplier->settle >= FOREVER ? 0 : supplier->settle);

    return supplier->key_retention > 0 && now + margin <= record->first_intent + supplier->key_retention;
}

static bool key_expired(const struct record *record, const struct supplier *supplier, usec now)
{
    return supplier->key_retention > 0 && now >= record->first_intent + supplier->key_retention;
}

bool doubt_can_query(const struct record *record, const struct supplier *supplier, const struct task *task)
{
    /* A URL with a gap in it would get a 404, and that would pass for an absence. */
    return supplier != NULL && supplier->query_url != NULL && task->draft.order_id != NULL &&
           (record->reference != NULL || strstr(supplier->query_url, "{reference}") == NULL);
}

bool doubt_allows_resend(const struct record *record, const struct supplier *supplier,
                         const struct task *task, usec now)
{
    if (record->permit == PERMIT_FORCED)
        return true;
    return doubt_key_lasts(record, supplier, now) &&
           (record->absent || record->permit != PERMIT_NONE || !doubt_can_query(record, supplier, task));
}

static void end_doubt(struct record *record)
{
    record->doubts = record->doubt_ended = 0;
    record->query_owed = false;
}

static enum conclusion learn_from_send(struct record *record, const struct verdict *verdict, bool sent,
                                       usec ended)
{
    bool in_doubt = record->doubts > 0;

    record->key_exposed |= sent;
    if (verdict->finding != FINDING_NO_EFFECT)
        record->permit = PERMIT_NONE;

    if (verdict->finding == FINDING_UNCLEAR || verdict->finding == FINDING_IN_PROGRESS) {
        record->doubts++;
        record->doubt_ended = MAX(ended, record->doubt_ended);
        record->query_owed = true;
        record_set_reason(record, verdict->reason);
        return CONCLUDED_NOTHING;
    }

    /* What became of this request says nothing about an earlier one. */
    if (in_doubt && !record->webhook) {
        record->doubts += sent;
        return CONCLUDED_NOTHING;
    }
    record_set_reason(record, verdict->reason);
    return verdict->finding == FINDING_REJECTED ? CONCLUDED_REJECTED : CONCLUDED_NOTHING;
}

static void learn_of_absence(struct record *record, const struct supplier *supplier, usec asked, usec now)
{
    record->next_query = FOREVER;
    if (record->acknowledged)
        return;
    if (key_expired(record, supplier, now)) {
        record_set_reason(record, "key_expired");
        return;
    }
    record_set_reason(record, "absent");
    record->absent = true;
    record->next_query = doubt_settles_at(record, supplier);
    if (asked >= record->next_query)
        end_doubt(record);
}

static enum conclusion learn_from_query(struct record *record, const struct supplier *supplier,
                                        const struct verdict *verdict, usec asked, usec now)
{
    record->absent = false;
    if (verdict->finding == FINDING_ABSENT) {
        learn_of_absence(record, supplier, asked, now);
    } else if (verdict->finding == FINDING_REJECTED) {
        /* With two requests out, the supplier may have refused one and have yet to see the other. */
        record->next_query = doubt_settles_at(record, supplier);
        if (record->doubts == 1 || asked >= record->next_query)
            return CONCLUDED_REJECTED;
        record_set_reason(record, verdict->reason);
    }
    return CONCLUDED_NOTHING;
}

static void acknowledge(struct record *record)
{
    /* Whoever permitted a send did not know this. */
    if (!record->acknowledged)
        record->permit = PERMIT_NONE;
    record->acknowledged = true;
    record_set_reason(record, "accepted");
}

/* The worker of an interrupted send may go on writing for a window before it learns that it lost the task. */
static usec send_ended(const struct supplier *supplier, const struct observation *seen, usec now)
{
    if (seen->ending != ENDING_INTERRUPTED)
        return now;
    return now + (supplier ? supplier->window : UNKNOWN_WINDOW);
}

enum conclusion doubt_learn(struct record *record, const struct supplier *supplier, struct verdict *verdict,
                            const struct observation *seen, usec now)
{
    int64_t call = record->call_type;
    usec began = record->call_began;

    record_log_call(record, seen, verdict->reason, now);
    if (verdict->reference != NULL) {
        free(record->reference);
        record->reference = verdict->reference;
        verdict->reference = NULL;
    }
    if (verdict->finding == FINDING_CONFIRMED)
        return CONCLUDED_CONFIRMED;
    if (verdict->finding == FINDING_IN_PROGRESS)
        acknowledge(record);

    if (call == CALL_SEND) {
        record->tried |= seen->ending != ENDING_WITHHELD;
        return learn_from_send(record, verdict, seen->sent, send_ended(supplier, seen, now));
    }
    if (call == CALL_QUERY) {
        record->query_owed &= seen->ending == ENDING_WITHHELD || seen->ending == ENDING_INTERRUPTED;
        return learn_from_query(record, supplier, verdict, began, now);
    }
    record->prechecked = verdict->finding == FINDING_WANTED;
    record->withdrawn = verdict->finding == FINDING_WITHDRAWN;
    if (!record->prechecked && !record->withdrawn && record->doubts == 0)
        record_set_reason(record, "precheck_wait");
    return CONCLUDED_NOTHING;
}

void doubt_learn_of_takeover(struct record *record, const struct supplier *supplier, usec taken_over)
{
    static const struct observation unseen = { .ending = ENDING_INTERRUPTED, .sent = true };
    static const struct verdict verdict = { .finding = FINDING_UNCLEAR, .reason = "interrupted" };

    if (record->call_began == 0)
        return;
    if (record->call_type == CALL_SEND) {
        record->tried = true;
        learn_from_send(record, &verdict, true, send_ended(supplier, &unseen, taken_over));
    }
    record_log_call(record, &unseen, verdict.reason, 0);
}
