#include "master/cli/show.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/times.h"
#include "base/utf8.h"
#include "master/cli/reasons.h"
#include "master/cli/report.h"

enum { REMARK_MAX_SIZE = 60 };

void show_json(struct span json)
{
    const unsigned char *byte = (const unsigned char *)json.at;

    report_progress_end();
    for (size_t i = 0; i < json.size; i++) {
        /* Valid JSON has C0 controls only as white space, and DEL and C1 only inside strings. */
        if (byte[i] == 0x7f)
            fputs("\\u007f", stdout);
        else if (byte[i] == 0xc2 && byte[i + 1] < 0xa0)
            printf("\\u%04x", byte[++i]);
        else if (byte[i] >= ' ')
            putchar_unlocked(byte[i]);
    }
    putchar('\n');
}

void show_json_refusal(int64_t line, const char *id, const struct problem *problem)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    if (line > 0)
        json_put_integer(&out, "line", line);
    json_put_text(&out, "id", id);
    json_put_integer(&out, "status", problem->status);
    json_put_text(&out, "code", problem->code);
    json_put_text(&out, "detail", problem->detail);
    buffer_add_char(&out, '}');
    show_json(buffer_span(&out));
    buffer_free(&out);
}

static const struct json *first_of(const struct json *root, const char *const pointers[])
{
    for (; *pointers != NULL; pointers++) {
        const struct json *value = json_pointer(root, *pointers);
        if (value != NULL && value->type != JSON_NULL)
            return value;
    }
    return NULL;
}

/* A string's contents, or any other value as JSON on one line. */
static void add_value(struct buffer *out, const struct json *value)
{
    if (value == NULL)
        return;
    if (value->type == JSON_STRING) {
        json_decode(out, value->raw);
        return;
    }
    for (size_t i = 0; i < value->raw.size; i++)
        if ((unsigned char)value->raw.at[i] >= ' ')
            buffer_add_char(out, value->raw.at[i]);
}

/* Frees the text. */
static void take_cell(struct table *table, struct buffer *text)
{
    table_add_span(table, buffer_span(text));
    buffer_free(text);
}

void show_first_of(struct table *table, const struct json *root, const char *const pointers[])
{
    struct buffer text = { 0 };

    add_value(&text, first_of(root, pointers));
    take_cell(table, &text);
}

/* In local time. */
static void add_time_cell(struct table *table, const struct json *value, bool precise)
{
    struct buffer text = { 0 };
    usec moment = 0;

    add_value(&text, value);
    if (moment_parse(buffer_span(&text), &moment)) {
        time_t seconds = (time_t)(moment / SECOND);
        struct tm local;
        char clock[64];

        strftime(clock, sizeof clock, "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &local));
        buffer_truncate(&text, 0);
        buffer_add_string(&text, clock);
        if (precise)
            buffer_printf(&text, ".%03d %s", (int)(moment % SECOND / MILLISECOND), local.tm_zone);
    }
    take_cell(table, &text);
}

static void add_state_cell(struct table *table, const struct json *task)
{
    const struct json *state = json_member(task, "state"), *cancel = json_member(task, "cancel_requested");
    struct buffer text = { 0 };

    add_value(&text, state);
    if (json_is_text(state, "Unknown") && json_member(task, "next_run_at") == NULL)
        buffer_add_string(&text, " (needs a person)");
    if (cancel != NULL && cancel->type == JSON_TRUE && json_member(task, "finished_at") == NULL)
        buffer_add_string(&text, " (cancel requested)");
    take_cell(table, &text);
}

static void add_reason_cell(struct table *table, const struct json *reason)
{
    struct buffer text = { 0 };

    add_value(&text, reason);
    char *meaning = reason_meaning(text.bytes);
    if (meaning != NULL)
        buffer_printf(&text, ": %s", meaning);
    free(meaning);
    take_cell(table, &text);
}

struct table show_task_table(void)
{
    return table_headed((const char *const[]){ "ID", "STATE", "KIND", "TO", "CREATED", "DETAIL", NULL });
}

void show_task_row(struct table *table, const struct json *task)
{
    static const char *const remarks[] = { "/result", "/error/message", "/delivery/reason", "/text", NULL };
    struct buffer remark = { 0 };

    show_cell(table, task, "/id");
    add_state_cell(table, task);
    if (json_member(task, "kind") != NULL)
        show_cell(table, task, "/kind");
    else
        table_add(table, "echo");
    show_cell(table, task, "/to", "/command");
    add_time_cell(table, json_member(task, "created_at"), false);

    add_value(&remark, first_of(task, remarks));
    if (remark.size > REMARK_MAX_SIZE) {
        utf8_truncate(&remark, REMARK_MAX_SIZE);
        buffer_add_string(&remark, "...");
    }
    take_cell(table, &remark);
}

static void add_attempt_row(struct table *table, const struct json *attempt)
{
    static const struct {
        const char *member, *before;
    } remarks[] = { { "reason", "" },
                    { "signal", "signal " },
                    { "actor", "by " },
                    { "force", "force: " },
                    { "note", "note: " },
                    { "location", "location: " },
                    { "response", "response: " } };
    const struct json *sent = json_member(attempt, "sent"), *duration = json_member(attempt, "duration_ms");
    struct buffer text = { 0 };

    show_cell(table, attempt, "/number");
    add_time_cell(table, json_member(attempt, "started_at"), true);
    show_cell(table, attempt, "/action");
    add_value(&text, duration);
    buffer_add_string(&text, duration ? " ms" : "");
    take_cell(table, &text);
    table_add(table, sent == NULL ? "" : sent->type == JSON_TRUE ? "yes" : "no");
    show_cell(table, attempt, "/status");
    if (json_is_text(json_member(attempt, "action"), "control"))
        buffer_add_string(&text, "asked for a known order, to test the look-up");
    if (json_is_text(json_member(attempt, "action"), "callback"))
        buffer_add_string(&text, json_member(attempt, "reason") ? "the supplier called"
                                                                : "the supplier confirmed it");
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        const struct json *remark = json_member(attempt, remarks[i].member);
        if (remark == NULL)
            continue;
        buffer_printf(&text, "%s%s", text.size ? ", " : "", remarks[i].before);
        add_value(&text, remark);
    }
    take_cell(table, &text);
}

static void show_attempts(const struct json *attempts)
{
    if (json_first(attempts) == NULL)
        return;
    struct table table = table_headed(
        (const char *const[]){ "#", "STARTED", "ACTION", "TOOK", "SENT", "STATUS", "DETAIL", NULL });
    JSON_EACH (attempt, attempts)
        add_attempt_row(&table, attempt);
    putchar('\n');
    table_print(&table);
}

void show_task(const struct json *task)
{
    static const struct {
        const char *title, *pointer;
        enum { AS_TEXT, AS_STATE, AS_TIME, AS_REASON } form;
    } facts[] = {
        { "id", "/id", AS_TEXT },
        { "state", "/state", AS_STATE },
        { "kind", "/kind", AS_TEXT },
        { "text", "/text", AS_TEXT },
        { "to", "/to", AS_TEXT },
        { "order id", "/order_id", AS_TEXT },
        { "params", "/params", AS_TEXT },
        { "command", "/command", AS_TEXT },
        { "payload", "/payload", AS_TEXT },
        { "for", "/for", AS_TEXT },
        { "priority", "/priority", AS_TEXT },
        { "notify", "/notify", AS_TEXT },
        { "labels", "/labels", AS_TEXT },
        { "result", "/result", AS_TEXT },
        { "error", "/error/code", AS_TEXT },
        { "message", "/error/message", AS_TEXT },
        { "outcome", "/delivery/outcome", AS_TEXT },
        { "reason", "/delivery/reason", AS_REASON },
        { "cause", "/delivery/cause", AS_REASON },
        { "contradicted", "/delivery/contradicted", AS_TEXT },
        { "reference", "/delivery/reference", AS_TEXT },
        { "key", "/delivery/key", AS_TEXT },
        { "retry of", "/retry_of", AS_TEXT },
        { "retried as", "/retried_as", AS_TEXT },
        { "request id", "/request_id", AS_TEXT },
        { "traceparent", "/traceparent", AS_TEXT },
        { "created", "/created_at", AS_TIME },
        { "next run", "/next_run_at", AS_TIME },
        { "finished", "/finished_at", AS_TIME },
    };
    struct table table = { .columns = 2 };

    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        const struct json *value = json_pointer(task, facts[i].pointer);

        if (value == NULL || value->type == JSON_NULL)
            continue;
        table_add(&table, facts[i].title);
        if (facts[i].form == AS_STATE)
            add_state_cell(&table, task);
        else if (facts[i].form == AS_TIME)
            add_time_cell(&table, value, true);
        else if (facts[i].form == AS_REASON)
            add_reason_cell(&table, value);
        else
            show_cell(&table, value, "");
    }
    table_print(&table);
    show_attempts(first_of(task, (const char *const[]){ "/delivery/attempts", "/attempts", NULL }));
}
