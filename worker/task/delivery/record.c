#include "task/delivery/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

enum { LOG_KEEPS_FIRST = 8, LOG_KEEPS_LAST = 40 };

enum member_type { MEMBER_NUMBER, MEMBER_FLAG, MEMBER_CHARS, MEMBER_STRING };

#define PLACE(name) (((struct record *)0)->name)
#define TYPE_OF(place)                                                                                       \
    _Generic(&(place), int64_t *: MEMBER_NUMBER, bool *: MEMBER_FLAG, char **: MEMBER_STRING, default: MEMBER_CHARS)
#define MEMBER(name)                                                                                         \
    {                                                                                                        \
#name, offsetof(struct record, name), sizeof PLACE(name), TYPE_OF(PLACE(name))                       \
    }

/* These names are in users' databases. A member that is zero is left out. */
static const struct member {
    const char *name;
    size_t offset, size;
    enum member_type type;
} members[] = {
    MEMBER(first_intent), MEMBER(rounds),     MEMBER(round_began), MEMBER(round_sends),  MEMBER(call_began),
    MEMBER(call_digest),  MEMBER(attempts),   MEMBER(webhook),     MEMBER(call_type),    MEMBER(tried),
    MEMBER(key_exposed),  MEMBER(withdrawn),  MEMBER(permit),      MEMBER(not_before),   MEMBER(doubts),
    MEMBER(doubt_ended),  MEMBER(query_owed), MEMBER(reference),   MEMBER(acknowledged), MEMBER(crashes),
    MEMBER(queries),      MEMBER(next_query), MEMBER(absent),      MEMBER(prechecked),   MEMBER(reason),
    MEMBER(paced_since),
};

static const char *const call_names[] = {
    [CALL_SEND] = "send",
    [CALL_QUERY] = "query",
    [CALL_PRECHECK] = "precheck",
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

static struct buffer *next_entry(struct record *record)
{
    if (record->log.size > 0)
        buffer_add_char(&record->log, ',');
    return &record->log;
}

static void read_log(struct record *record, const struct json *entries)
{
    size_t count = entries->extent - 1, index = 0;

    JSON_EACH (entry, entries) {
        if (index < LOG_KEEPS_FIRST || index + LOG_KEEPS_LAST >= count)
            buffer_add_span(next_entry(record), entry->raw);
        index++;
    }
}

static bool parse(struct record *record, const char *text)
{
    struct problem problem;
    struct json *root = json_parse(span_of(text), 2, &problem);
    bool readable = root != NULL && root->type == JSON_OBJECT;

    JSON_EACH (value, readable ? root : NULL) {
        struct span name = unquoted(value->name);

        if (span_is(name, "log")) {
            read_log(record, value);
            continue;
        }
        for (size_t i = 0; i < COUNT_OF(members); i++) {
            if (span_is(name, members[i].name)) {
                read_member(record, &members[i], value);
                break;
            }
        }
    }
    free(root);
    return readable;
}

void record_read(struct record *record, const struct task *task)
{
    *record = (struct record){ 0 };
    if (task->progress == NULL || parse(record, task->progress))
        return;

    /* What cannot be read may have said anything, so it is taken for a send in flight. */
    record->webhook = task->draft.order_id == NULL;
    record->rounds = record->round_sends = 1;
    record->first_intent = record->round_began = record->call_began = task->created_at;
}

static void put_log(struct buffer *out, const char *name, const struct record *record)
{
    json_add_name(out, name);
    buffer_add_char(out, '[');
    buffer_add_span(out, buffer_span(&record->log));
    buffer_add_char(out, ']');
}

static void add_record(struct buffer *out, const struct record *record)
{
    buffer_add_char(out, '{');
    for (size_t i = 0; i < COUNT_OF(members); i++)
        write_member(out, record, &members[i]);
    if (record->log.size > 0)
        put_log(out, "log", record);
    buffer_add_char(out, '}');
}

char *record_write(const struct record *record)
{
    struct buffer out = { 0 };

    add_record(&out, record);
    return buffer_take(&out);
}

void record_free(struct record *record)
{
    free(record->reference);
    buffer_free(&record->log);
}

void record_keep_only_log(struct record *record)
{
    free(record->reference);
    *record = (struct record){ .log = record->log };
}

char *record_bequest(const struct record *record)
{
    /* The supplier counts its retention from when it first saw the key, whichever task showed it. */
    struct record heir = { .first_intent = record->first_intent, .key_exposed = true };

    /* To close a task does not undo its send. The retry asks first, and takes a risk only if the person
     * who closed it did. */
    if (record->doubts > 0) {
        heir.doubts = record->doubts;
        heir.doubt_ended = record->doubt_ended;
        heir.permit = record->permit;
        heir.reference = record->reference;
        record_set_reason(&heir, record->reason);
    }
    return record->key_exposed ? record_write(&heir) : NULL;
}

void record_set_reason(struct record *record, const char *reason)
{
    *stpncpy(record->reason, reason, REASON_ROOM - 1) = '\0';
}

static struct buffer *open_entry(struct record *record, const char *action, usec started_at)
{
    struct buffer *log = next_entry(record);

    buffer_add_char(log, '{');
    json_put_integer(log, "number", ++record->attempts);
    json_put_text(log, "action", action);
    json_put_moment(log, "started_at", started_at);
    return log;
}

void record_log_call(struct record *record, const struct observation *seen, const char *reason, usec ended)
{
    const char *action = call_names[(uint64_t)record->call_type % COUNT_OF(call_names)];
    struct buffer *log = open_entry(record, action, record->call_began);

    if (ended != 0)
        json_put_integer(log, "duration_ms", (ended - record->call_began) / MILLISECOND);
    if (record->call_digest[0] != '\0')
        json_put_text(log, "request_digest", record->call_digest);
    if (seen != NULL) {
        json_put_bool(log, "sent", seen->sent);
        if (seen->status != 0)
            json_put_integer(log, "status", seen->status);
        json_put_bool(log, "complete", seen->ending == ENDING_COMPLETE);
    }
    if (reason[0] != '\0')
        json_put_text(log, "reason", reason);
    buffer_add_char(log, '}');

    record->call_began = record->call_type = 0;
    record->call_digest[0] = '\0';
}

void record_log_resolution(struct record *record, const struct resolution *resolution, usec now)
{
    struct buffer *log = open_entry(record, "resolve", now);

    json_put_text(log, "reason", resolve_action_name(resolution->action));
    json_put_text(log, "actor", resolution->actor);
    json_put_text(log, "note", resolution->note);
    if (resolution->force)
        json_put_bool(log, "force", true);
    buffer_add_char(log, '}');
}

void record_put_attempts(struct buffer *out, struct record *record)
{
    if (record->call_began != 0)
        record_log_call(record, NULL, "", 0);
    put_log(out, "attempts", record);
}
