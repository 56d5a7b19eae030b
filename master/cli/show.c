#include "master/cli/show.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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

const struct json *show_first_of(const struct json *root, const char *const pointers[])
{
    for (; *pointers != NULL; pointers++) {
        const struct json *value = json_pointer(root, *pointers);
        if (value != NULL && value->type != JSON_NULL)
            return value;
    }
    return NULL;
}

bool show_is_true(const struct json *value)
{
    return value != NULL && value->type == JSON_TRUE;
}

int64_t show_number(const struct json *value)
{
    int64_t number = 0;

    return json_integer(value, &number) ? number : 0;
}

static void add_text(struct buffer *out, const struct json *value)
{
    if (value->type == JSON_STRING) {
        json_decode(out, value->raw);
        return;
    }
    for (size_t i = 0; i < value->raw.size; i++)
        if ((unsigned char)value->raw.at[i] >= ' ')
            buffer_add_char(out, value->raw.at[i]);
}

static void add_list(struct buffer *out, const struct json *list)
{
    JSON_EACH (item, list) {
        buffer_add_string(out, item == json_first(list) ? "" : ", ");
        add_text(out, item);
    }
}

static void add_time(struct buffer *out, const struct json *value, bool precise)
{
    char *text = json_text(value), clock[64];
    usec moment = 0;
    struct tm local;

    if (moment_parse(span_of(text), &moment)) {
        strftime(clock, sizeof clock, "%Y-%m-%d %H:%M:%S", localtime_r(&(time_t){ moment / SECOND }, &local));
        buffer_add_string(out, clock);
        if (precise)
            buffer_printf(out, ".%03d %s", (int)(moment % SECOND / MILLISECOND), local.tm_zone);
    } else {
        add_text(out, value);
    }
    free(text);
}

static void add_age(struct buffer *out, usec age)
{
    usec unit = age >= 2 * DAY ? DAY : age >= 2 * HOUR ? HOUR : age >= 2 * MINUTE ? MINUTE : SECOND;

    duration_write(out, age / unit * unit);
}

static void add_reason(struct buffer *out, const struct json *reason)
{
    char *code = json_text(reason), *meaning = reason_meaning(code);

    add_text(out, reason);
    if (meaning != NULL)
        buffer_printf(out, ": %s", meaning);
    free(meaning);
    free(code);
}

static void add_remark(struct buffer *out, const struct json *value)
{
    size_t limit = out->size + REMARK_MAX_SIZE;

    add_text(out, value);
    if (out->size > limit) {
        utf8_truncate(out, limit);
        buffer_add_string(out, "...");
    }
}

void show_add(struct buffer *out, const struct json *value, enum shown_as form)
{
    if (form != AS_YES_NO && (value == NULL || value->type == JSON_NULL))
        return;
    switch (form) {
    case AS_TEXT:
        add_text(out, value);
        break;
    case AS_LIST:
        add_list(out, value);
        break;
    case AS_YES_NO:
        buffer_add_string(out, show_is_true(value) ? "yes" : "no");
        break;
    case AS_TIME:
    case AS_MOMENT:
        add_time(out, value, form == AS_MOMENT);
        break;
    case AS_AGE:
        add_age(out, show_number(value) * MILLISECOND);
        break;
    case AS_REASON:
        add_reason(out, value);
        break;
    case AS_REMARK:
        add_remark(out, value);
        break;
    }
}

void show_cell_as(struct table *table, const struct json *value, enum shown_as form)
{
    struct buffer text = { 0 };

    show_add(&text, value, form);
    table_take(table, &text);
}

void show_facts(struct table *table, const struct json *root, const struct fact *facts)
{
    for (; facts->title != NULL; facts++) {
        const struct json *value = show_first(root, facts->pointer);

        if (value == NULL || (facts->form == AS_LIST && json_first(value) == NULL))
            continue;
        table_add(table, facts->title);
        show_cell_as(table, value, facts->form);
    }
}

void show_line(const char *format, ...)
{
    struct buffer text = { 0 };
    struct table line = { .columns = 1 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    table_take(&line, &text);
    table_print(&line);
}

void show_sentence(const char *before, const struct json *value, const char *after)
{
    struct buffer text = { 0 };

    show_add(&text, value, AS_TEXT);
    show_line("%s%s%s", before, buffer_span(&text).at, after);
    buffer_free(&text);
}
