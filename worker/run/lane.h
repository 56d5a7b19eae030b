/* run/lane.h - what tasks need in order to run: one supplier, one command, or nothing but a slot. */
#pragma once

#include "settings/settings.h"
#include "shm/lanes.h"

struct lane {
    char *name;
    struct segment *segment;
    unsigned seat;
    int number;   /* in shared memory, or LANE_NONE */
    bool outside; /* its tasks have outside effects */
    bool limited; /* by `limits`; it is a supplier's */
    bool paused;
    bool doubtful; /* a task's first action makes it Unknown if the worker vanishes */
    struct lane_limits limits;
};

/* Every lane that the settings have, sorted by name. */
struct lane *lanes_from_settings(const struct settings *settings, struct segment *segment, unsigned seat,
                                 size_t *count);

/* How many more tasks may start now. */
unsigned lane_room(const struct lane *lane);

/* A task that entered leaves once. Places that no task used after all are given back instead. */
bool lane_enter(const struct lane *lane);
void lane_leave(const struct lane *lane);
void lane_give_back(const struct lane *lane, unsigned count);
