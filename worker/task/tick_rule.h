/* task/tick_rule.h - what users call a schedule: when its ticks are, and the task that each one makes. Pure.
 */
#pragma once

#include "base/clock.h"
#include "base/lists.h"
#include "task/cron.h"

/* Its strings are its own, and `task` borrows the source. */
struct tick_rule {
    char *line, *time_zone; /* both NULL with `every` */
    struct cron cron;
    usec every; /* 0 with a cron line */
    bool paused, skips_overlap;

    struct span task;    /* as it came */
    struct words pieces; /* a tick's draft is these, with its id as a JSON string between each two */
};

/* A 400 invalid_schedule unless a schedule can have this name. */
bool tick_rule_check_name(struct span name, struct problem *problem);

/* Checks all but the zone's existence and what any draft must meet: see tick_rule_sample(). On failure the
 * problem is a 400 or a 413. Either way the rule is to be freed. */
bool tick_rule_parse(struct tick_rule *rule, struct span source, struct problem *problem);
void tick_rule_free(struct tick_rule *rule);

/* The draft of one tick, to free. Every other differs only in the digits of its id. */
char *tick_rule_sample(const struct tick_rule *rule, const char *name);

/* The problem for a zone that PostgreSQL does not know. Returns false. */
bool tick_rule_refuse_zone(const char *time_zone, struct problem *problem);

enum { TICK_RULES_MAX = 100000, TICKS_SHOWN = 5 };

/* A schedule as it reads back. Absent strings are NULL, and absent moments are 0. */
struct tick_rule_view {
    const char *name, *line, *time_zone, *task;
    usec every;
    bool paused, skips_overlap;
    usec next[TICKS_SHOWN];
    size_t next_count;
    usec last_tick, last_skipped;
    const char *last_id, *last_state;
    usec created_at, updated_at;
};

enum tick_rule_verb { RULE_READ, RULE_LIST, RULE_PUT, RULE_PAUSE, RULE_RESUME, RULE_DELETE };

struct tick_rule_request {
    enum tick_rule_verb verb;
    const char *tenant;
    const char *name;             /* a listing begins after it, and may have none */
    const struct tick_rule *rule; /* to put */
    usec from;                    /* the ticks after it are shown; with FOREVER, those that are to come */
    int limit;                    /* of a listing */

    /* Called for each schedule of the answer. The view is borrowed. */
    void (*found)(void *arg, const struct tick_rule_view *view);
    void *arg;
};
