/* master/cli/show.h - prints what the API answered, for people or for scripts. */
#pragma once

#include "base/json.h"
#include "master/cli/table.h"

/* One line of JSON with the same value, in which no control character stands bare. */
void show_json(struct span json);

/* The line of JSON that stands for a task about which a request was refused. `line` may be 0, `id` NULL. */
void show_json_refusal(int64_t line, const char *id, const struct problem *problem);

/* All about one task, with its attempts as a timeline. */
void show_task(const struct json *task);

/* One row a task. */
struct table show_task_table(void);
void show_task_row(struct table *table, const struct json *task);

/* Adds a cell for the first of these JSON Pointers that leads to something. */
#define show_cell(table, root, ...) show_first_of(table, root, (const char *const[]){ __VA_ARGS__, NULL })
void show_first_of(struct table *table, const struct json *root, const char *const pointers[]);
