/* master/cli/show.h - prints what the API answered, for people or for scripts. */
#pragma once

#include "base/json.h"
#include "master/cli/table.h"

/* One line of JSON with the same value, in which no control character stands bare. */
void show_json(struct span json);

/* The line of JSON that stands for a task about which a request was refused. `line` may be 0, `id` NULL. */
void show_json_refusal(int64_t line, const char *id, const struct problem *problem);

/* The first of these JSON Pointers that leads to something, or NULL. */
#define show_first(root, ...) show_first_of(root, (const char *const[]){ __VA_ARGS__, NULL })
const struct json *show_first_of(const struct json *root, const char *const pointers[]);

bool show_is_true(const struct json *value);

/* 0 for anything but a whole number. */
int64_t show_number(const struct json *value);

enum shown_as {
    AS_TEXT,   /* a string's contents, or any other value as JSON on one line */
    AS_LIST,   /* an array's values with commas between them */
    AS_YES_NO, /* also for NULL, which is nothing in every other form */
    AS_TIME,   /* local */
    AS_MOMENT, /* local, with milliseconds and the zone */
    AS_AGE,    /* milliseconds, rounded for people */
    AS_REASON, /* a code with its meaning */
    AS_REMARK, /* text that is cut short */
};

void show_add(struct buffer *out, const struct json *value, enum shown_as form);

void show_cell_as(struct table *table, const struct json *value, enum shown_as form);
#define show_cell(table, root, ...) show_cell_as(table, show_first(root, __VA_ARGS__), AS_TEXT)

struct fact {
    const char *title, *pointer;
    enum shown_as form;
};

/* Adds a row of two cells for each that the value has. The last has no title. */
void show_facts(struct table *table, const struct json *root, const struct fact *facts);

/* A line on standard output, with any control character made visible. */
void show_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, with a value as text in the middle. */
void show_sentence(const char *before, const struct json *value, const char *after);
