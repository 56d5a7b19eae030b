#include "schedule/endpoint_lanes.h"

#include <event2/event.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"

#define REPORT_PAUSE (100 * MILLISECOND)
#define LONGEST_REST (500 * MILLISECOND)

/* Very many resting lanes rest longer, so that reading their rows takes little of the store's time. */
#define REST_FOR_EACH_LANE 50

enum { CACHED_ROWS = 2048 /* beside those in windows */, NO_REVISION = 2 /* the store draws odd ones */ };

/* One tenant's. */
struct window {
    struct plan_tenant plan;
    struct endpoint_lane_list waiting;
    size_t count;
};

struct endpoint_lanes {
    struct endpoint_lanes_setup setup;
    void *tree;
    struct window *windows; /* as the catalog's tenants */
    struct endpoint_lane_list active, unread, cached, unreported;
    size_t cached_count, resting_count;

    struct endpoint_review review;
    struct event *timer;
    bool busy;
    struct reviewed {
        struct endpoint_lane *lane;
        struct call_record calls;
    } * reviewed; /* those that are read come first */
    size_t reviewed_count, read_count;
    usec next_warning;
};

static int compare_lanes(const void *left, const void *right)
{
    const struct endpoint_lane *one = left, *other = right;

    if (one->target.view.name != other->target.view.name)
        return one->target.view.name < other->target.view.name ? -1 : 1;
    if (one->window != other->window)
        return one->window < other->window ? -1 : 1;
    return strcmp(one->target.name, other->target.name);
}

struct endpoint_lane *endpoint_lanes_find(struct endpoint_lanes *lanes, const struct lane *whole,
                                          const char *name)
{
    const struct catalog *catalog = lanes->setup.catalog;
    struct window *window = &lanes->windows[catalog_tenant(catalog, whole->tenant) - catalog->tenants];
    struct target target = { .kind = whole->target->kind,
                             .name = name,
                             .supplier = &catalog->endpoint_presets,
                             .plan.keeps_reserve = true,
                             .whole = whole->target,
                             .view.name = string_hash(name) + 31 * whole->tenant_hash };
    struct endpoint_lane **known =
        tfind(&(struct endpoint_lane){ .target = target, .window = window }, &lanes->tree, compare_lanes);

    if (known != NULL)
        return *known;

    struct endpoint_lane *lane = memory_new(1, sizeof *lane + strlen(name) + 1);
    lane->target = target;
    lane->target.name = memcpy(lane->name, name, strlen(name));
    lane->lane = (struct lane){ .tenant = whole->tenant,
                                .tenant_hash = whole->tenant_hash,
                                .target = &lane->target,
                                .plan = { &window->plan, &lane->target.plan } };
    lane->owner = lanes;
    lane->window = window;
    memory_require(tsearch(lane, &lanes->tree, compare_lanes));
    return lane;
}

static void lane_free(void *arg)
{
    struct endpoint_lane *lane = arg;

    if (lane->rest != NULL)
        event_free(lane->rest);
    endpoint_release(lane->target.endpoint);
    free(lane);
}

static void free_if_unused(struct endpoint_lane *lane)
{
    if (lane->phase == LANE_EMPTY && lane->holds == 0 && !lane->is_unreported && !lane->is_cached) {
        tdelete(lane, &lane->owner->tree, compare_lanes);
        lane_free(lane);
    }
}

/* ---- the cache */

static bool is_in_window(const struct endpoint_lane *lane)
{
    return lane->phase == LANE_READING || lane->phase == LANE_ACTIVE;
}

static void uncache(struct endpoint_lane *lane)
{
    if (lane->is_cached)
        TAILQ_REMOVE(&lane->owner->cached, lane, cached);
    lane->owner->cached_count -= lane->is_cached;
    lane->is_cached = false;
}

static void cache(struct endpoint_lane *lane)
{
    struct endpoint_lanes *lanes = lane->owner;

    if (lanes->cached_count == CACHED_ROWS) {
        struct endpoint_lane *oldest = TAILQ_FIRST(&lanes->cached);

        uncache(oldest);
        endpoint_release(oldest->target.endpoint);
        oldest->target.endpoint = NULL;
        free_if_unused(oldest);
    }
    TAILQ_INSERT_TAIL(&lanes->cached, lane, cached);
    lanes->cached_count++;
    lane->is_cached = true;
}

static bool is_held_by_row(const struct endpoint *endpoint)
{
    return endpoint->state == ENDPOINT_PAUSED || endpoint->state == ENDPOINT_UNREADABLE;
}

/* Whether the same revision might now make another endpoint. */
static bool is_spent(const struct endpoint *endpoint)
{
    return endpoint == NULL || endpoint->state == ENDPOINT_UNREADABLE ||
           (endpoint->good_until < FOREVER && clock_monotonic() >= endpoint->good_until);
}

/* ---- phases */

static void review_within(struct endpoint_lanes *lanes, usec pause)
{
    struct timeval delay = clock_timeval(pause);

    if (lanes->busy)
        return;
    if (pause == 0)
        event_active(lanes->timer, 0, 0);
    else if (!evtimer_pending(lanes->timer, NULL))
        evtimer_add(lanes->timer, &delay);
}

static bool is_listed(const struct endpoint_lane *lane)
{
    return lane->phase == LANE_WAITING || is_in_window(lane);
}

static struct endpoint_lane_list *list_of(struct endpoint_lane *lane)
{
    if (lane->phase == LANE_WAITING)
        return &lane->window->waiting;
    return lane->phase == LANE_READING ? &lane->owner->unread : &lane->owner->active;
}

static void set_phase(struct endpoint_lane *lane, enum lane_phase phase)
{
    struct endpoint_lanes *lanes = lane->owner;

    if (is_listed(lane))
        TAILQ_REMOVE(list_of(lane), lane, of_phase);
    if (lane->phase == LANE_RESTING) {
        event_del(lane->rest);
        lanes->resting_count--;
    }
    lane->window->count -= is_in_window(lane);
    lane->phase = phase;
    lane->window->count += is_in_window(lane);
    lanes->resting_count += phase == LANE_RESTING;
    if (is_listed(lane))
        TAILQ_INSERT_TAIL(list_of(lane), lane, of_phase);

    uncache(lane);
    if (!is_in_window(lane) && lane->target.endpoint != NULL)
        cache(lane);
    if (phase == LANE_READING)
        review_within(lanes, 0);
    if (phase == LANE_ACTIVE)
        lanes->setup.activated(lanes->setup.arg);
}

static void fill_window(struct endpoint_lanes *lanes, struct window *window)
{
    while (window->count < lanes->setup.window_size && !TAILQ_EMPTY(&window->waiting)) {
        struct endpoint_lane *lane = TAILQ_FIRST(&window->waiting);
        const struct endpoint *endpoint = lane->target.endpoint;

        set_phase(lane, lane->read_at == 0 || is_spent(endpoint) || is_held_by_row(endpoint) ? LANE_READING
                                                                                             : LANE_ACTIVE);
        lane->read_at = clock_monotonic();
    }
}

void endpoint_lane_settle(struct endpoint_lane *lane, bool served)
{
    struct endpoint_lanes *lanes = lane->owner;
    struct window *window = lane->window;

    if (LIST_EMPTY(&lane->lane.levels)) {
        set_phase(lane, LANE_EMPTY);
        free_if_unused(lane);
    } else if (lane->phase == LANE_EMPTY ||
               (served && lane->phase == LANE_ACTIVE && !TAILQ_EMPTY(&window->waiting))) {
        set_phase(lane, LANE_WAITING);
    }
    fill_window(lanes, window);
}

void endpoint_lane_read_again(struct endpoint_lane *lane)
{
    lane->read_at = 0;
    if (lane->phase == LANE_ACTIVE)
        set_phase(lane, LANE_READING);
}

static void on_rested(evutil_socket_t socket, short what, void *arg)
{
    struct endpoint_lane *lane = arg;

    (void)socket, (void)what;
    set_phase(lane, LANE_WAITING);
    fill_window(lane->owner, lane->window);
}

/* The longest rests end together, and so share one reading. */
void endpoint_lane_rest(struct endpoint_lane *lane, usec until)
{
    struct endpoint_lanes *lanes = lane->owner;
    usec now = clock_monotonic();
    usec longest = LONGEST_REST * (1 + (usec)lanes->resting_count * REST_FOR_EACH_LANE / LONGEST_REST);
    struct timeval delay = clock_timeval(MIN(until - now, longest - now % longest));

    if (lane->rest == NULL)
        lane->rest = memory_require(evtimer_new(store_loop(lanes->setup.store), on_rested, lane));
    set_phase(lane, LANE_RESTING);
    lane->read_at = 0;
    evtimer_add(lane->rest, &delay);
    fill_window(lanes, lane->window);
}

/* ---- reviews: reporting calls, and reading rows */

static bool has_failure(const struct call_record *calls)
{
    return calls->failure[0] != '\0';
}

static void merge_calls(struct endpoint_lane *lane, struct call_record earlier,
                        const struct call_record *later)
{
    struct endpoint_lanes *lanes = lane->owner;
    bool stays_gone = earlier.gone && (!has_failure(later) || later->revision == earlier.revision);

    lane->calls = !stays_gone && (later->succeeded || has_failure(later)) ? *later : earlier;
    lane->calls.succeeded = earlier.succeeded || later->succeeded;
    if (has_failure(&earlier) && has_failure(later) && !later->succeeded)
        lane->calls.failing_since = MIN(earlier.failing_since, later->failing_since);
    if (lane->is_unreported || (!lane->calls.succeeded && !has_failure(&lane->calls)))
        return;
    lane->is_unreported = true;
    if (TAILQ_EMPTY(&lanes->unreported))
        store_count_load(lanes->setup.store, 1);
    TAILQ_INSERT_TAIL(&lanes->unreported, lane, unreported);
    review_within(lanes, REPORT_PAUSE);
}

void endpoint_lane_release(struct endpoint_lane *lane, const struct call_record *calls)
{
    merge_calls(lane, lane->calls, calls);
    lane->holds--;
    if (calls->gone) { /* The reading follows the report, so this worker sends it nothing more. */
        endpoint_lane_read_again(lane);
        review_within(lane->owner, 0);
    }
    if (lane->phase == LANE_RESTING && calls->succeeded) /* It may have been a probe. */
        on_rested(-1, 0, lane);
    free_if_unused(lane);
}

static void add_reviewed(struct endpoint_lanes *lanes, struct endpoint_lane *lane, struct call_record calls)
{
    size_t count = lanes->reviewed_count++;

    if ((count & (count - 1)) == 0)
        lanes->reviewed = memory_resize(lanes->reviewed, 2 * count + 1, sizeof *lanes->reviewed);
    lanes->reviewed[count] = (struct reviewed){ lane, calls };
    lane->holds++;
}

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    struct endpoint_lanes *lanes = arg;
    struct endpoint_lane *lane;

    (void)socket, (void)what;
    if (TAILQ_EMPTY(&lanes->unread) && TAILQ_EMPTY(&lanes->unreported))
        return;
    lanes->busy = true;
    event_del(lanes->timer);
    endpoint_review_begin(&lanes->review, lanes->setup.store);
    TAILQ_FOREACH (lane, &lanes->unread, of_phase) {
        const struct endpoint *endpoint = lane->target.endpoint;

        endpoint_review_add_seen(&lanes->review, lane->lane.tenant, lane->name,
                                 is_spent(endpoint) ? NO_REVISION : endpoint->revision);
        add_reviewed(lanes, lane, (struct call_record){ 0 });
    }
    lanes->read_count = lanes->reviewed_count;
    store_count_load(lanes->setup.store, TAILQ_EMPTY(&lanes->unreported));
    while ((lane = TAILQ_FIRST(&lanes->unreported)) != NULL) {
        endpoint_review_add_record(&lanes->review, lane->lane.tenant, lane->name, &lane->calls);
        add_reviewed(lanes, lane, lane->calls);
        TAILQ_REMOVE(&lanes->unreported, lane, unreported);
        lane->is_unreported = false;
        lane->calls = (struct call_record){ 0 };
    }
    endpoint_review_send(&lanes->review, lanes->setup.link);
}

static void on_closed(void *arg, const char *tenant, const char *name, const char *cause)
{
    struct endpoint_lanes *lanes = arg;

    if (cause != NULL) {
        log_warn("ENDPOINT_DISABLED", "endpoint", name, "tenant", tenant, "reason", cause);
        store_counters(lanes->setup.store)->endpoints_disabled++;
    }
    lanes->setup.closed(lanes->setup.closed_arg, tenant, name);
}

static void on_changed(void *arg, size_t number, const struct endpoint_row *row)
{
    struct endpoint_lanes *lanes = arg;
    struct endpoint_lane *lane = lanes->reviewed[number].lane;
    usec now = clock_monotonic();

    if (lane->phase != LANE_READING)
        return;
    endpoint_release(lane->target.endpoint);
    lane->target.endpoint = endpoint_new(lanes->setup.catalog, row, now);
    lane->target.plan.limit = (unsigned)lane->target.endpoint->supplier.max_concurrent;
    if (lane->target.endpoint->state == ENDPOINT_UNREADABLE && now >= lanes->next_warning) {
        lanes->next_warning = now + MINUTE;
        log_error("ENDPOINT_UNREADABLE", "endpoint", lane->name, "tenant", lane->lane.tenant, "note",
                  "secrets_key does not open its secrets, so its deliveries wait");
    }
}

static void end_reading(struct endpoint_lane *lane)
{
    const struct endpoint *endpoint = lane->target.endpoint;

    if (lane->phase != LANE_READING || endpoint == NULL)
        return;
    lane->target.view =
        (struct endpoint_view){ lane->target.view.name, endpoint->epoch, endpoint->supplier.spacing,
                                lane->owner->review.transaction.query.sent_at };
    lane->read_at = clock_monotonic();
    if (is_held_by_row(endpoint))
        endpoint_lane_rest(lane, FOREVER);
    else
        set_phase(lane, LANE_ACTIVE);
}

static void on_reviewed(void *arg, const struct problem *problem)
{
    struct endpoint_lanes *lanes = arg;

    for (size_t i = 0; i < lanes->reviewed_count; i++) {
        struct endpoint_lane *lane = lanes->reviewed[i].lane;
        struct call_record since = lane->calls;

        if (problem != NULL)
            merge_calls(lane, lanes->reviewed[i].calls, &since);
        else if (i < lanes->read_count)
            end_reading(lane);
        lane->holds--;
        free_if_unused(lane);
    }
    lanes->reviewed_count = 0;
    lanes->busy = false;
    store_count_load(lanes->setup.store, -1);
    if (!TAILQ_EMPTY(&lanes->unread) || !TAILQ_EMPTY(&lanes->unreported))
        review_within(lanes, problem != NULL || TAILQ_EMPTY(&lanes->unread) ? REPORT_PAUSE : 0);
}

/* ---- all of them */

const struct endpoint_lane_list *endpoint_lanes_active(const struct endpoint_lanes *lanes)
{
    return &lanes->active;
}

struct endpoint_lanes *endpoint_lanes_new(const struct endpoint_lanes_setup *setup)
{
    struct endpoint_lanes *lanes = memory_new(1, sizeof *lanes);

    lanes->setup = *setup;
    lanes->windows = memory_new(setup->catalog->tenant_count, sizeof *lanes->windows);
    for (size_t i = 0; i < setup->catalog->tenant_count; i++)
        TAILQ_INIT(&lanes->windows[i].waiting);
    TAILQ_INIT(&lanes->active);
    TAILQ_INIT(&lanes->unread);
    TAILQ_INIT(&lanes->cached);
    TAILQ_INIT(&lanes->unreported);
    lanes->review = (struct endpoint_review){ .transaction = { on_reviewed, lanes },
                                              .closed = on_closed,
                                              .changed = on_changed };
    lanes->timer = memory_require(evtimer_new(store_loop(setup->store), on_timer, lanes));
    return lanes;
}

void endpoint_lanes_free(struct endpoint_lanes *lanes)
{
    tdestroy(lanes->tree, lane_free);
    event_free(lanes->timer);
    free(lanes->reviewed);
    free(lanes->windows);
    free(lanes);
}
