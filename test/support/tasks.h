/* support/tasks.h - the steps that most stories share. Ids go into paths as they are. */
#pragma once

#include "test/support/client.h"

/* POST /tasks, with ' for " in the draft. accept_task() also asserts the 202. */
struct reply *submit(const struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);
#define accept_task(daemon, ...) assert_status(submit(daemon, __VA_ARGS__), 202)

struct reply *cancel(const struct daemon *daemon, const char *id);

/* By GET /tasks/{id}. */
const char *state_of(const struct daemon *daemon, const char *id);

/* Polls until the task is in that state, and returns it. Fails at once if it ends in another. */
struct reply *await_state(const struct daemon *daemon, const char *id, const char *state);

/* By GET /status: how many slots are held, and the worker that runs the task, or 0. */
int active_slots(const struct daemon *daemon);
pid_t holder_of(const struct daemon *daemon, const char *id);
