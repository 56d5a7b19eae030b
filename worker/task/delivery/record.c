#include "task/delivery/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum member_type { MEMBER_NUMBER, MEMBER_FLAG, MEMBER_CHARS, MEMBER_STRING };

#define PLACE(path) (((struct record *)0)->path)
#define TYPE_OF(place)                                                                                       \
    _Generic(&(place), int64_t *: MEMBER_NUMBER, bool *: MEMBER_FLAG, char **: MEMBER_STRING, default: MEMBER_CHARS)
#define MEMBER(name, path)                                                                                   \
    {                                                                                                        \
        name, offsetof(struct record, path), sizeof PLACE(path), TYPE_OF(PLACE(path))                        \
    }

/* These names are in users' databases. A member that is zero is left out. An opening's come first. */
static const struct member {
    const char *name;
    size_t offset, size;
    enum member_type type;
} members[] = {
    MEMBER("first_intent", first_intent),
    MEMBER("rounds", rounds),
    MEMBER("round_began", round_began),
    MEMBER("round_sends", round_sends),
    MEMBER("call_began", call.began),
    MEMBER("call_window", call.window),
    MEMBER("url", terms.url),
    MEMBER("key_retention", terms.key_retention),
    MEMBER("settle", terms.settle),
    MEMBER("webhook", terms.webhook),
    MEMBER("key_way", terms.key_way),
    MEMBER("uuid", terms.uuid),
    MEMBER("call_uuid", call.uuid),
    MEMBER("call_skew", call.skew),
    MEMBER("call_type", call.type),
    MEMBER("call_digest", call.digest),
    MEMBER("call_strays", call.strays),
    MEMBER("control_key", call.control_key),
    MEMBER("control_order_id", call.control_order_id),
    MEMBER("call_for_retry", call.for_retry),
    MEMBER("reply_status", call.reply.status),
    MEMBER("reply_finding", call.reply.finding),
    MEMBER("reply_reason", call.reply.reason),
    MEMBER("reply_retry_after", call.reply.retry_after),
    MEMBER("reply_reference", call.reply.reference),
    MEMBER("reply_words", call.reply.words),
    MEMBER("permit", consent),
    MEMBER("blind", blind),
    MEMBER("tried", tried),
    MEMBER("key_exposed", key_exposed),
    MEMBER("withdrawn", withdrawn),
    MEMBER("abandoned", abandoned),
    MEMBER("not_before", not_before),
    MEMBER("quiet_until", quiet_until),
    MEMBER("rewinds", rewinds),
    MEMBER("terms_since", terms_since),
    MEMBER("terms_mixed", terms_mixed),
    MEMBER("doubts", doubts),
    MEMBER("doubt_ended", doubt_ended),
    MEMBER("acknowledged", acknowledged),
    MEMBER("acknowledged_at", acknowledged_at),
    MEMBER("doubt_cleared", doubt_cleared),
    MEMBER("refused_by_callback", refused_by_callback),
    MEMBER("got_2xx", got_2xx),
    MEMBER("may_be_two", may_be_two),
    MEMBER("query_owed", query_owed),
    MEMBER("held", held),
    MEMBER("restored", restored),
    MEMBER("denied", denied),
    MEMBER("refused", refused),
    MEMBER("reference", reference),
    MEMBER("crashes", crashes),
    MEMBER("forced_waits", forced_waits),
    MEMBER("paced_since", paced_since),
    MEMBER("reason", reason),
    MEMBER("cause", cause),
    MEMBER("heard_at", answers.heard_at),
    MEMBER("queries", answers.queries),
    MEMBER("next_query", answers.next_query),
    MEMBER("absent", answers.absent),
    MEMBER("prechecked", answers.prechecked),
    MEMBER("unproven", answers.unproven),
    MEMBER("foreign", answers.foreign),
    MEMBER("control_span", answers.control_span),
    MEMBER("retry_owed", answers.retry_owed),
    MEMBER("seeks_control", answers.seeks_control),
};

static const char *const call_names[] = {
    [CALL_SEND] = "send",
    [CALL_QUERY] = "query",
    [CALL_PRECHECK] = "precheck",
    [CALL_CONTROL] = "control",
};

/* Of JSON that this file wrote, where neither names nor codes need escapes. */
static struct span unquoted(struct span quoted)
{
    return (struct span){ quoted.at + 1, quoted.size - 2 };
}

static void read_member(struct record *record, const struct member *member, const struct json *value)
{
    void *place = (char *)record + member->offset;

    switch (member->type) {
    case MEMBER_NUMBER:
        json_integer(value, place);
        break;
    case MEMBER_FLAG:
        *(bool *)place = value->type == JSON_TRUE;
        break;
    case MEMBER_CHARS:
        if (value->type == JSON_STRING && unquoted(value->raw).size < member->size)
            memcpy(place, unquoted(value->raw).at, unquoted(value->raw).size);
        break;
    case MEMBER_STRING:
        *(char **)place = json_text(value);
        break;
    }
}

static void write_member(struct buffer *out, const struct record *record, const struct member *member)
{
    const void *place = (const char *)record + member->offset;

    switch (member->type) {
    case MEMBER_NUMBER:
        if (*(const int64_t *)place != 0)
            json_put_integer(out, member->name, *(const int64_t *)place);
        break;
    case MEMBER_FLAG:
        if (*(const bool *)place)
            json_put_bool(out, member->name, true);
        break;
    case MEMBER_CHARS:
        if (*(const char *)place != '\0')
            json_put_text(out, member->name, place);
        break;
    case MEMBER_STRING:
        json_put_text(out, member->name, *(char *const *)place);
        break;
    }
}

/* Format 1 kept a send's status only in the log, and gave the retry of a forced abandon that force. */
static void read_format_1(struct record *record, const struct json *log)
{
    JSON_EACH (attempt, log) {
        int64_t status = 0;

        json_integer(json_member(attempt, "status"), &status);
        record->got_2xx |=
            json_is_text(json_member(attempt, "action"), "send") && status_is_success((int)status);
    }
    if (record->consent == CONSENT_FORCED && !record->attempts.forced_resend) {
        record->consent = CONSENT_NONE;
        record->held = true;
    }
}

/* They were written in the order of the table, so the search begins after the last that was found. */
static const struct member *member_named(struct span name, const struct member *first)
{
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const struct member *member = &members[((size_t)(first - members) + i) % COUNT_OF(members)];

        if (span_is(name, member->name))
            return member;
    }
    return NULL;
}

static bool parse(struct record *record, const char *text)
{
    struct problem problem;
    struct json *root = json_parse(span_of(text), ATTEMPTS_LEVELS, &problem);

    if (root == NULL || root->type != JSON_OBJECT) {
        free(root);
        return false;
    }
    const struct member *next = members;
    JSON_EACH (value, root) {
        const struct member *member = member_named(unquoted(value->name), next);

        if (member != NULL) {
            read_member(record, member, value);
            next = member + 1;
        }
    }
    attempts_read(&record->attempts, root, "log");
    if (record->doubts > 0 && record->terms.url[0] == '\0')
        read_format_1(record, json_member(root, "log"));
    free(root);
    return true;
}

void record_read(struct record *record, const struct task *task)
{
    *record = (struct record){ 0 };
    if (task->progress == NULL || parse(record, task->progress))
        return;

    /* What cannot be read may have said anything, so it is taken for a send in flight that nothing excuses.
     */
    record->terms.webhook = task->draft.order_id == NULL;
    record->held = true;
    record->rounds = record->round_sends = 1;
    record->first_intent = record->round_began = record->call.began = task->created_at;
}

static void free_call(struct call_in_flight *call)
{
    free(call->control_order_id);
    free(call->reply.reference);
    free(call->reply.words);
}

void record_free(struct record *record)
{
    free(record->reference);
    free_call(&record->call);
    attempts_free(&record->attempts);
}

char *record_write(const struct record *record)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    for (size_t i = 0; i < COUNT_OF(members); i++)
        write_member(&out, record, &members[i]);
    attempts_put_all(&out, &record->attempts, "log");
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}

char *record_write_confirmed(const struct record *record, const char *confirmed_by)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    if (confirmed_by[0] != '\0')
        json_put_text(&out, "confirmed_by", confirmed_by);
    if (record->terms.uuid)
        json_put_bool(&out, "uuid", true);
    attempts_put_list(&out, &record->attempts, "log");
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}

void record_set_reason(struct record *record, const char *reason)
{
    *stpncpy(record->reason, reason, REASON_ROOM - 1) = '\0';
}

enum key_format key_format_if(bool uuid)
{
    return uuid ? KEY_AS_UUID : KEY_AS_HEX;
}

bool record_is_sending(const struct record *record)
{
    return record->call.began != 0 && record->call.type == CALL_SEND;
}

void record_log_call(struct record *record, const struct call_end *end)
{
    const struct observation *seen = end->seen;
    struct call_in_flight *call = &record->call;
    const char *action = call_names[(uint64_t)call->type % COUNT_OF(call_names)];
    struct buffer *log = attempts_begin(&record->attempts, action, call->began + call->skew);

    if (end->ended != 0)
        json_put_integer(log, "duration_ms", (end->ended - call->began) / MILLISECOND);
    if (call->digest[0] != '\0')
        json_put_text(log, "request_digest", call->digest);
    if (seen != NULL) {
        json_put_bool(log, "sent", seen->sent);
        if (seen->status != 0)
            json_put_integer(log, "status", seen->status);
        json_put_bool(log, "complete", seen->ending == ENDING_COMPLETE);
    }
    if (end->reason[0] != '\0')
        json_put_text(log, "reason", end->reason);
    json_put_text(log, "response", end->response);
    json_put_text(log, "location", end->location);
    buffer_add_char(log, '}');

    free_call(call);
    *call = (struct call_in_flight){ 0 };
}
