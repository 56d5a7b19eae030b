/* task/attempts.h - the log of what was tried and decided for a task, kept in its progress. Pure.
 *
 * It keeps the first attempts and the latest. A gap shows in their numbers. */
#pragma once

#include "base/json.h"
#include "task/step.h"

/* How deep a progress must be parsed for attempts_read(). */
enum { ATTEMPTS_LEVELS = 3 };

struct attempts {
    int64_t count;
    int64_t last_move;  /* the number of the latest send, run or resolve, or of a query that brought news */
    bool forced_resend; /* there was one */
    struct buffer list; /* as the API shows them, joined by commas */
};

/* `name` is the member of the progress that holds the list. */
void attempts_read(struct attempts *attempts, const struct json *progress, const char *name);
void attempts_free(struct attempts *attempts);

/* Each adds to an open object: the list alone, or all that attempts_read() needs. */
void attempts_put_list(struct buffer *out, const struct attempts *attempts, const char *name);
void attempts_put_all(struct buffer *out, const struct attempts *attempts, const char *name);

/* The caller adds any further members and the closing brace. */
struct buffer *attempts_begin(struct attempts *attempts, const char *action, usec started_at);

/* Logs the event's resolution. Or returns why it is stale: the person may not know all that has happened. */
const char *attempts_add_resolution(struct attempts *attempts, const struct task_event *event);
