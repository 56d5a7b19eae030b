/* schedule/endpoint_lanes.h - one worker's lanes for endpoints, and its cache of their rows.
 *
 * A lane exists while it has levels, tasks at work, or a row in the cache. Only the lanes in a tenant's
 * window are weighed by a plan and sure to have their row; the others wait for their turn. One that cannot be
 * called rests, and then reads its row again. The cache only steers, since a claim checks its revision. */
#pragma once

#include "schedule/levels.h"
#include "store/endpoint_work.h"

enum lane_phase {
    LANE_EMPTY,
    LANE_WAITING,
    LANE_READING, /* in the window, like the next */
    LANE_ACTIVE,
    LANE_RESTING,
};

struct endpoint_lane {
    struct lane lane; /* first, so that a level or a grant finds the rest */
    struct target target;
    struct endpoint_lanes *owner;
    struct window *window;

    enum lane_phase phase;
    TAILQ_ENTRY(endpoint_lane) of_phase, cached, unreported;
    bool is_cached, is_unreported;
    unsigned holds; /* grants, and reviews under way */
    usec read_at; /* monotonic: when it entered the window or its row was last confirmed; 0 to have that read
                   */
    struct event *rest;
    struct call_record calls; /* not reported yet */
    char name[];
};

TAILQ_HEAD(endpoint_lane_list, endpoint_lane);

struct endpoint_lanes_setup {
    struct store *store;
    struct link *link;
    const struct catalog *catalog;
    size_t window_size;

    void (*activated)(void *arg); /* there is more to plan */
    void *arg;

    /* A call has failed for an endpoint that is now disabled or deleted. */
    void (*closed)(void *arg, const char *tenant, const char *name);
    void *closed_arg;
};

struct endpoint_lanes *endpoint_lanes_new(const struct endpoint_lanes_setup *setup);

/* After the link, the grants and the levels. */
void endpoint_lanes_free(struct endpoint_lanes *lanes);

/* `whole` is the tenant's lane for the kind `webhook`. Give the lane a level, and then settle it. */
struct endpoint_lane *endpoint_lanes_find(struct endpoint_lanes *lanes, const struct lane *whole,
                                          const char *name);

const struct endpoint_lane_list *endpoint_lanes_active(const struct endpoint_lanes *lanes);

/* Each of these may move the lane to another phase, or free it. */

/* Its levels have changed. One that was `served` lets a waiting lane have its place. */
void endpoint_lane_settle(struct endpoint_lane *lane, bool served);
void endpoint_lane_read_again(struct endpoint_lane *lane);

/* Until that time, or sooner. */
void endpoint_lane_rest(struct endpoint_lane *lane, usec until);

/* Ends one of its `holds`. */
void endpoint_lane_release(struct endpoint_lane *lane, const struct call_record *calls);
