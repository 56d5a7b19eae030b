/* schedule/lane.h - the lanes that one worker's settings allow, made as they are needed. */
#pragma once

#include <sys/queue.h>

#include "schedule/plan.h"
#include "shm/target_table.h"
#include "task/kind.h"

/* A supplier, a command, an endpoint or a built-in kind. The table has one, unnamed, for all endpoints. */
struct target {
    const struct kind *kind;
    const char *name; /* empty for a built-in kind */
    struct shared_target *shared;
    const struct supplier *supplier; /* NULL if it is none */
    usec usual_action;               /* how long its tasks' actions have taken here of late */
    struct plan_target plan;

    /* Of one endpoint. */
    struct target *whole;      /* the table's, which has the counters */
    struct endpoint *endpoint; /* NULL unless it is in the cache */
    struct endpoint_view view;
};

struct lane {
    const char *tenant;
    uint64_t tenant_hash;
    struct target *target;
    struct plan_lane plan;
    bool is_stray;

    /* The scheduler's. */
    struct applicants *applicants;
    LIST_HEAD(, level) levels;
};

struct lane_table;

/* The catalog must stay. NULL if shared memory has no room for its targets. */
struct lane_table *lane_table_new(const struct catalog *catalog, struct segment *segment, int64_t lease);
void lane_table_free(struct lane_table *table);

/* Sorted by kind, as `kinds` has them, and then by name. */
struct target *lane_table_targets(const struct lane_table *table, size_t *count);

/* Both give NULL for what the settings do not have or allow. */
struct target *lane_table_target(const struct lane_table *table, const char *kind, const char *name);
struct lane *lane_table_find(struct lane_table *table, const char *tenant, const char *kind,
                             const char *target);

/* Stands in for every lane that no daemon ever allowed, so that its tasks can get a slot to fail in. */
struct lane *lane_table_stray(struct lane_table *table);

/* How a target stands on this daemon, for people. */
struct target_view {
    unsigned active;
    bool paused, ailing, down[PURPOSES];
};

struct target_view target_view(const struct target *target, struct segment *segment);

bool target_is_paused(const struct target *target);

/* Not paused, and not before the store has said whether it is. */
bool target_may_start(const struct target *target);
