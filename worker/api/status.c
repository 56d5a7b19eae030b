/* api/status.c - how this daemon is, from shared memory. None of it needs the store. */
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "api/access.h"
#include "api/health.h"
#include "api/routes.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/version.h"
#include "schedule/lane.h"
#include "shm/slots.h"
#include "shm/workers.h"

void handle_health(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    buffer_add_string(exchange_body(exchange), "{\"status\":\"ok\"}");
    exchange_reply_json(exchange, 200);
}

void handle_readiness(struct exchange *exchange, const struct arguments *arguments)
{
    static const struct problem stopping = { 503, "stopping", NULL, "the daemon is stopping" };
    static const struct problem cut_off = { 503, "store_unavailable", NULL, "the database is out of reach" };
    static const struct problem full = { 503, "store_unavailable", NULL, "the database's disk is full" };

    if (exchange->api->stopping)
        exchange_refuse(exchange, &stopping);
    else if (!runner_is_ready(exchange->api->setup.runner))
        exchange_refuse(exchange, exchange->api->counters->disk_is_full ? &full : &cut_off);
    else
        handle_health(exchange, arguments);
}

static void open_array(struct buffer *out, const char *name)
{
    json_add_name(out, name);
    buffer_add_char(out, '[');
}

static void write_workers(struct buffer *out, struct segment *segment)
{
    struct worker_view workers[WORKERS_MAX];
    int64_t newest_lease;
    size_t count = worker_entries_list(segment, workers, &newest_lease);

    open_array(out, "workers");
    for (size_t i = 0; i < count; i++) {
        if (workers[i].pid <= 0)
            continue;
        json_open_element(out);
        json_put_integer(out, "pid", workers[i].pid);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

/* `only` is the tenant whose part is shown, or NULL for everything. */
static void write_slots(struct buffer *out, const struct api_setup *setup, const char *only)
{
    struct slot_view *slots = memory_new((size_t)setup->settings->server.max_active, sizeof *slots);

    segment_lock(setup->segment);
    size_t count = slots_list(setup->segment, slots);
    segment_unlock(setup->segment);
    json_put_integer(out, "active", (int64_t)count);
    json_put_integer(out, "max_active", setup->settings->server.max_active);
    open_array(out, "slots");
    for (size_t i = 0; i < count; i++) {
        if (only != NULL && strcmp(slots[i].tenant, only) != 0)
            continue;
        json_open_element(out);
        json_put_text(out, "id", slots[i].id);
        json_put_text(out, "tenant", slots[i].tenant);
        json_put_integer(out, "pid", slots[i].pid);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    free(slots);
}

static void write_suppliers(struct buffer *out, const struct api_setup *setup, const char *only)
{
    unsigned slots = (unsigned)setup->settings->server.max_active;
    size_t count;
    const struct target *targets = lane_table_targets(runner_lanes(setup->runner), &count);

    open_array(out, "suppliers");
    for (const struct target *target = targets; target < targets + count; target++) {
        if (target->supplier == NULL ||
            (only != NULL && catalog_supplier_for(&setup->settings->catalog, only, target->name) == NULL))
            continue;

        struct target_view view = target_view(target, setup->segment);
        enum standing sends = health_of(target, setup->segment, PURPOSE_SEND);
        json_open_element(out);
        json_put_text(out, "name", target->name);
        json_put_integer(out, "active", view.active);
        json_put_integer(out, "max_concurrent",
                         target->plan.limit ? target->plan.limit : slots - plan_reserve(slots));
        json_put_bool(out, "paused", view.paused);
        json_put_bool(out, "down", sends == STANDING_DOWN);
        if (sends == STANDING_UNKNOWN)
            json_put_bool(out, "was_down", true);
        json_put_bool(out, "can_query", target->supplier->query_url != NULL);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_commands(struct buffer *out, const struct api_setup *setup, const char *only)
{
    size_t count;
    const struct target *targets = lane_table_targets(runner_lanes(setup->runner), &count);

    open_array(out, "commands");
    for (const struct target *target = targets; target < targets + count; target++) {
        if (target->kind->target != TARGET_COMMAND ||
            (only != NULL && catalog_command_for(&setup->settings->catalog, only, target->name) == NULL))
            continue;

        struct target_view view = target_view(target, setup->segment);
        json_open_element(out);
        json_put_text(out, "name", target->name);
        json_put_integer(out, "active", view.active);
        json_put_bool(out, "paused", view.paused);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_tenants(struct buffer *out, const struct catalog *catalog)
{
    open_array(out, "tenants");
    for (size_t i = 0; i < catalog->tenant_count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        json_add_string(out, span_of(catalog->tenants[i].name));
    }
    buffer_add_char(out, ']');
}

/* Tells apart the daemons behind one address, whose totals cannot be compared. */
static void write_daemon(struct buffer *out)
{
    struct utsname host;

    uname(&host);

    char *name = string_format("%s:%d", host.nodename, (int)getppid());
    json_put_text(out, "daemon", name);
    free(name);
}

static void write_totals(struct buffer *out, const struct counters *counters)
{
    json_add_name(out, "finished");
    buffer_add_char(out, '{');
    json_put_integer(out, "succeeded", counters->outcomes[OUTCOME_SUCCEEDED]);
    json_put_integer(out, "failed",
                     counters->outcomes[OUTCOME_FAILED] + counters->outcomes[OUTCOME_REJECTED]);
    json_put_integer(out, "cancelled", counters->outcomes[OUTCOME_CANCELLED]);
    json_put_integer(out, "unknown", counters->outcomes[OUTCOME_UNKNOWN]);
    buffer_add_char(out, '}');
}

void handle_status(struct exchange *exchange, const struct arguments *arguments)
{
    const struct api_setup *setup = &exchange->api->setup;
    const char *only = access_is_admin(setup->settings, exchange->caller) ? NULL : exchange->caller->name;
    struct buffer *out = exchange_body(exchange);

    (void)arguments;
    buffer_add_char(out, '{');
    json_put_text(out, "version", TASKWELL_VERSION);
    json_put_text(out, "tenant", exchange->caller->name);
    json_put_bool(out, "admin", only == NULL);
    write_slots(out, setup, only);
    write_workers(out, setup->segment);
    write_suppliers(out, setup, only);
    write_commands(out, setup, only);
    if (only == NULL) {
        write_daemon(out);
        write_tenants(out, &setup->settings->catalog);
        write_totals(out, exchange->api->counters);
    }
    buffer_add_char(out, '}');
    exchange_reply_json(exchange, 200);
}
