/* support/schedules.h - the steps that stories about schedules share. Names go into paths as they are. */
#pragma once

#include "test/support/orders.h"

/* PUT /schedules/{name}, with ' for " in the body. add_schedule() also asserts the 201. */
struct reply *put_schedule(const struct daemon *daemon, const char *name, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define add_schedule(daemon, ...) assert_status(put_schedule(daemon, __VA_ARGS__), 201)

#define EACH_SECOND "'every': '1s', 'task': {'text': 'tick'}"

/* How many of the schedule's tasks meet the SQL condition on the view. */
int64_t ticks_where(struct database *database, const char *name, const char *condition);
#define ticks_of(database, name) ticks_where(database, name, "true")

/* Returns once the schedule has that many more tasks than now. */
void await_more_ticks(struct database *database, const char *name, int count);
