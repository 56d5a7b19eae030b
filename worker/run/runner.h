/* run/runner.h - puts together all that runs one worker's tasks, and takes it apart again. */
#pragma once

#include "settings/settings.h"
#include "shm/marks.h"
#include "task/step.h"

struct event_base;

struct runner_setup {
    struct event_base *loop;
    const struct settings *settings;
    struct segment *segment;
    struct marks *marks;
    unsigned worker;
    int64_t lease;
    const char *instance, *db_url;
};

/* NULL, having logged why, if it cannot run these settings. */
struct runner *runner_new(const struct runner_setup *setup);

/* For requests; see run/submit.h and run/requests.h. */
const struct intake *runner_intake(const struct runner *runner);
struct lane_table *runner_lanes(const struct runner *runner);

/* Whether any daemon has had the tenant in its settings. */
bool runner_knows_tenant(const struct runner *runner, const char *name);

/* The store takes commits and the worker is not stopping. */
bool runner_is_ready(const struct runner *runner);

/* Call it several times a second. */
void runner_beat(struct runner *runner);

/* Claims no more work, and winds its tasks down. A stop may follow a reload. */
void runner_leave(struct runner *runner, enum leaving why);

/* After runner_leave(), from time to time. Returns true once every task and request is dealt with. */
bool runner_drain(struct runner *runner);

/* Once it is drained and no request can come, from time to time. Returns true once its lease has ended. */
bool runner_end(struct runner *runner);

/* Answers every request that is left. Tasks that are left stay Running, for another worker to take over. */
void runner_free(struct runner *runner);
