/* run/runner.h - runs one worker's tasks. Only run/ touches slots, fences and the store. */
#pragma once

#include "settings/settings.h"
#include "shm/segment.h"
#include "task/step.h"

struct event_base;

struct runner_setup {
    struct event_base *loop;
    const struct settings *settings;
    struct segment *segment;
    unsigned seat;
    int64_t lease;
    const char *home, *db_url;
};

struct runner *runner_new(const struct runner_setup *setup);

/* Claims no more work, and winds its tasks down. A stop may follow a reload. */
void runner_leave(struct runner *runner, enum leaving why);

/* After runner_leave(), from time to time. Returns true once every task and request is dealt with. */
bool runner_drain(struct runner *runner);

/* Answers every request that is left. Tasks that are left stay Running, for another worker to take over. */
void runner_free(struct runner *runner);
