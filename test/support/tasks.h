/* support/tasks.h - the steps that most stories share. Ids go into paths as they are. */
#pragma once

#include "test/support/client.h"

/* POST /tasks, with ' for " in the draft. accept_task() also asserts the 202. */
struct reply *submit(const struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);
#define accept_task(daemon, ...) assert_status(submit(daemon, __VA_ARGS__), 202)

/* The first half of submit(). http_finish() is the second. */
int submit_begin(const struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);

/* Queues the tasks <prefix>1 to <prefix><count> in one batch. `fields` is the rest of each draft. */
void queue_tasks(const struct daemon *daemon, const char *prefix, int count, const char *fields);

/* An endless wait, which holds a slot until it is cancelled. */
#define ENDLESS "'kind': 'wait', 'text': 'until cancelled'"
void occupy_slot(const struct daemon *daemon, const char *id);

struct reply *cancel(const struct daemon *daemon, const char *id);

/* By GET /tasks/{id}. */
const char *state_of(const struct daemon *daemon, const char *id);

/* Polls until the task is in that state, and returns it. Fails at once if it ends in another. */
struct reply *await_state(const struct daemon *daemon, const char *id, const char *state);

/* By GET /status: how many slots are held, and the worker that runs the task, or 0. */
int active_slots(const struct daemon *daemon);
pid_t holder_of(const struct daemon *daemon, const char *id);

/* How many TASK_FINAL lines the log has for the task. */
int finals_of(const struct daemon *daemon, const char *id);

/* How often the task got a slot. */
int64_t starts_of(struct database *database, const char *id);
